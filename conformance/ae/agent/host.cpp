// The empty program that a library subject is loaded into. The agent replaces this `main`.
int main() { return 2; }
