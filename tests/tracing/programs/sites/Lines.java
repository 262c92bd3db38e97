// Writes from stacks of many kinds. Each write is as long as the number of its stack, which Java
// itself describes in "stacks". It needs only Java 8.
import java.io.*;
import java.lang.invoke.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.IntStream;

public class Lines {
    static final byte[] BYTES = new byte[4096];
    static final Map<String, Integer> STACKS = new LinkedHashMap<>();
    static FileOutputStream out;
    static FileChannel channel;

    static synchronized int here() {
        StringJoiner text = new StringJoiner(" ");
        StackTraceElement[] frames = new Throwable().getStackTrace();
        for (StackTraceElement frame : Arrays.asList(frames).subList(1, frames.length))
            if (frame.getClassName().matches("Lines.*|Reloaded"))
                text.add(frame.getClassName() + "." + frame.getMethodName() + ":" + frame.getLineNumber());
        return STACKS.computeIfAbsent(text.toString(), it -> STACKS.size() + 1);
    }

    public static void write() {
        try {
            out.write(BYTES, 0, here());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static void inlined(int turn) {
        if (turn % 2 == 0) write();
        else
            write();
    }

    static void recursive(int depth) {
        if (depth == 0) write();
        else recursive(depth - 1);
    }

    interface Shape { int sides(int turn); }

    static class Square implements Shape {
        public int sides(int turn) {
            // Loading the other class spoils the callers' compiled code while it is on the stack.
            if (turn == 900) new Triangle().sides(0);
            write();
            return 4;
        }
    }

    static class Triangle implements Shape {
        static { write(); }
        public synchronized int sides(int turn) { return 3; }
    }

    static int measure(Shape shape, int turn) {
        return shape.sides(turn);
    }

    static void steps(int turns) throws IOException {
        // The step comes after the body, so the line table goes backwards, and far.
        for (int turn = 0; turn < turns; turn++, write()) {
            long[] filler = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20};
            channel.write(ByteBuffer.wrap(BYTES, 0, here()));
        }
    }

    // Classes of one name and size, which differ in their line and take each other's memory.
    static void reload() throws Exception {
        for (int turn = 0; turn < 12; turn++) {
            java.net.URL[] folder = {new File("reloaded" + turn % 3).toURI().toURL()};
            try (java.net.URLClassLoader loader = new java.net.URLClassLoader(folder)) {
                ((Runnable) loader.loadClass("Reloaded").getConstructor().newInstance()).run();
            }
            System.gc();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        out = new FileOutputStream("written");
        channel = out.getChannel();
        Shape square = new Square();
        MethodHandle handle =
            MethodHandles.lookup().findStatic(Lines.class, "write", MethodType.methodType(void.class));
        for (int turn = 0; turn < 1000; turn++) {
            inlined(turn);
            recursive(turn % 40);
            measure(square, turn);
            handle.invokeExact();
            Lines.class.getMethod("write").invoke(null);
            IntStream.range(0, 1).forEach(it -> write());
        }
        steps(1000);
        reload();
        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (int task = 0; task < 300; task++) pool.submit(() -> inlined(1));
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.HOURS);
        try {
            Object thread = Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, (Runnable) () -> {
                    for (int turn = 0; turn < 300; turn++, Thread.yield()) write();
                });
            ((Thread) thread).join();
        } catch (NoSuchMethodException beforeJava21) {
        }
        Files.write(Paths.get("stacks"), STACKS.keySet());
    }
}
