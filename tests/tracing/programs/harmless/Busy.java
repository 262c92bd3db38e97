// Compiled code that the JVM stops for collections, and that takes null checks as SIGSEGV.
public class Busy {
    static int length(int[] array) {
        try {
            return array.length;
        } catch (NullPointerException missing) {
            return 1;
        }
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int turn = 0; turn < 5_000_000; turn++) sum += length(turn % 50_000 == 0 ? null : new int[turn % 64]);
        System.out.println(sum);
    }
}
