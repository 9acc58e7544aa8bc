#include <a_library_that_is_not_installed.h>

int paused = 0;

void app_log(const char* message) { library_log(message); }
int serve_clients(void) { return library_serve(); }
int main(void) { return serve_clients(); }
