void save(void);

int main(void) {
    save(); /* @main */
    return 0;
}
