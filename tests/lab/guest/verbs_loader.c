// usage: verbs_loader LIBRARY CASE|NUMBER_OF_QUEUE_PAIRS
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words)
{
	void *library = count == 3 ? dlopen(words[1], RTLD_NOW) : NULL;
	if (!library) {
		fprintf(stderr, "verbs_loader: %s\n",
			count == 3 ? dlerror() : "two arguments are needed");
		return 2;
	}
	int (*run_case)(const char *) = dlsym(library, "run_case");
	return run_case(words[2]);
}
