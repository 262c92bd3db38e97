import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;

/** Streams, channels, copies, a mapping and a child process. */
class Table {
    public static void main(String[] arguments) throws Exception {
        try (var out = new BufferedOutputStream(new FileOutputStream("stream"))) {
            for (int index = 0; index < 100_000; index++) out.write(index);
        }
        Files.copy(Path.of("stream"), Path.of("copy"));
        try (var file = new RandomAccessFile("random", "rw")) {
            file.seek(500);
            file.write(new byte[70]);
        }
        try (var from = FileChannel.open(Path.of("copy"));
                var to = FileChannel.open(Path.of("channel"), CREATE, WRITE)) {
            from.transferTo(0, 30_000, to);
            to.write(ByteBuffer.allocate(11), 40_000);
            from.map(FileChannel.MapMode.READ_ONLY, 0, 4096).get();
        }
        var child = new ProcessBuilder("/bin/sh", "-c", "printf abc > child");
        child.environment().clear();
        System.exit(child.start().waitFor());
    }
}
