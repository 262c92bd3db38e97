<?php
// @advice Collect the pieces in a string
function writes($way) {
    [$file, $collected] = [fopen("out", "w"), ""];
    for ($n = 0; $n < 40000; $n++)
        $way ? $collected .= "$n\n" : fwrite($file, "$n\n");
    fwrite($file, $collected);
    return filesize("out");
}

$began = microtime(true);
$result = $argv[1]((int) $argv[2]);
echo json_encode(["seconds" => microtime(true) - $began, "result" => $result]);
