/* A library with MPI's names and neither of the binary interfaces that the collector knows. */

#include <string.h>

int MPI_Barrier(int communicator)
{
    return communicator + 1;
}

int PMPI_Get_library_version(char* text, int* length)
{
    strcpy(text, "Other MPI 1.0");
    *length = (int)strlen(text);
    return 0;
}
