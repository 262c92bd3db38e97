/* The least that a dynamically linked process can be. */
int main(void) { return 0; }
