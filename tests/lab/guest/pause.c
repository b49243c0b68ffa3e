// Holds a Pod's namespaces, in place of Kubernetes' own pause image.
#include <unistd.h>

int main(void)
{
	for (;;)
		pause();
}
