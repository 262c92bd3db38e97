/* The ranks write each field of their records in a collective call of its own. The twin writes whole
 * records. The hint makes ROMIO gather them even on one host. */
#include "ranks.h"

enum { FIELD = 16 << 10, FIELDS = 8, RECORD = FIELD * FIELDS };

int main(int argc, char **argv) {
    long records = 128 * scale_of(argc, argv);
    join();
    char *data = filled(records * RECORD);
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_cb_write", "enable");
    MPI_Info_set(hints, "cb_buffer_size", "4194304");
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    CHECK(MPI_File_open(MPI_COMM_WORLD, "records.bin", mode, hints, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);

    int piece = has_fault(argv) ? FIELD : RECORD;
    MPI_Datatype own_pieces;
    MPI_Type_vector(records, piece, ranks * RECORD, MPI_BYTE, &own_pieces);
    MPI_Type_commit(&own_pieces);
    double began = begin_together();
    for (int at = 0; at < RECORD; at += piece) {
        MPI_File_set_view(file, rank * RECORD + at, MPI_BYTE, own_pieces, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, data + records * at, records * piece, MPI_BYTE, MPI_STATUS_IGNORE); // @fault
    }
    MPI_File_close(&file);
    return finish_together(began);
}
