import java.io.*;
import java.nio.ByteBuffer;
import java.nio.file.*;

public class Streams {
    static final int COUNT = 60000, RECORD = 16;

    // @advice(2) Wrap the stream in a BufferedOutputStream
    static long writes(int way) throws IOException {
        var file = new FileOutputStream("out");
        var collected = ByteBuffer.allocate(COUNT * RECORD);
        var record = new byte[RECORD];
        try (var out = way == 1 ? new BufferedOutputStream(file) : file) {
            for (int n = 0; n < COUNT; n++)
                if (way == 2) collected.put(record);
                else out.write(record);
            file.getChannel().write(collected.flip());
        }
        return new File("out").length();
    }

    // @advice(2) Wrap the stream in a BufferedInputStream
    static long reads(int way) throws IOException {
        var file = new FileInputStream("in");
        var in = way == 1 ? new BufferedInputStream(file) : file;
        var block = ByteBuffer.allocate(COUNT * RECORD);
        var record = new byte[RECORD];
        long total = 0;
        if (way == 2) file.getChannel().read(block);
        for (int n = 0; n < COUNT; n++)
            total += way == 2 ? block.get(n * RECORD, record).limit() / COUNT : in.read(record);
        return total;
    }

    public static void main(String[] arguments) throws Exception {
        Files.write(Path.of("in"), new byte[COUNT * RECORD]);
        var caller = Streams.class.getDeclaredMethod(arguments[0], int.class);
        long began = System.nanoTime();
        var result = caller.invoke(null, Integer.parseInt(arguments[1]));
        double seconds = (System.nanoTime() - began) / 1e9;
        System.out.println("{\"seconds\": " + seconds + ", \"result\": " + result + "}");
    }
}
