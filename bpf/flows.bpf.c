// The programs of the flows collector, as one object so that they share their maps.
#include "discover.h"
#include "post.h"
#include "setup.h"

// The kernel lets only a program that declares a licence compatible with its own read memory.
char kernel_licence[] SEC("license") = "Dual BSD/GPL";
