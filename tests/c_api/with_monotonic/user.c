/* Like Redis's sources, it gets its clock's type by including ae.h. Compiling it is the test. */
#include <ae.h>

monotime started;
