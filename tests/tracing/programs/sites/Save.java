public class Save {
    public static void main(String[] arguments) throws Exception {
        try (var out = new java.io.FileOutputStream("saved")) {
            out.write(1);
        }
    }
}
