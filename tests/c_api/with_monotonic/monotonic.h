/* Stands in for the header of that name which Redis's ae.h includes. */
typedef unsigned long long monotime;
