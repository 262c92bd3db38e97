use strict;
use Time::HiRes 'time';

# @advice Use the buffered print
sub writes {
    my ($way) = @_;
    open my $out, '>', 'out' or die;
    $way ? print $out "$_\n" : syswrite $out, "$_\n" for 1 .. 40000;
    close $out;
    -s 'out';
}

# @advice Use the buffered read
sub reads {
    my ($way, $record, $count) = @_;
    open my $in, '<', 'in' or die;
    $count++ while $way ? read $in, $record, 16 : sysread $in, $record, 16;
    $count;
}

open my $input, '>', 'in' or die;
syswrite $input, 'x' x (1 << 20);
my $began = time;
my $result = main->can($ARGV[0])->($ARGV[1]);
printf '{"seconds": %f, "result": %d}', time - $began, $result;
