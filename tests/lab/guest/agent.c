/*
 * The guest's end of the command channel; lab.py is the other. It answers one request at a time,
 * each in a child of its own, so that even a read stuck in the kernel costs only its deadline.
 * It exits when the host hangs up, which stops the machine.
 */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): glibc asks for it
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum operation { RUN, READ, WRITE };
enum { TIMED_OUT = -1 };

/* Followed by the subject, a script or a path, and by the input. */
struct request {
	uint32_t operation;
	uint32_t timeout_ms;
	uint32_t subject_size;
	uint32_t input_size;
};

/* Followed by standard output and standard error. */
struct reply {
	int32_t status;
	uint32_t output_size;
	uint32_t errors_size;
};

static void write_all(int fd, const void *data, size_t size, const char *name)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);

		if (count <= 0)
			err(1, "%s", name);
		done += count;
	}
}

static void *receive(int channel, size_t size)
{
	char *data = calloc(size + 1, 1);

	if (!data)
		err(1, "calloc");
	for (size_t done = 0; done < size;) {
		ssize_t count = read(channel, data + done, size - done);

		if (count <= 0)
			exit(0);
		done += count;
	}
	return data;
}

static int memory_file(void)
{
	int fd = memfd_create("agent", MFD_CLOEXEC);

	if (fd < 0)
		err(1, "memfd_create");
	return fd;
}

/* Sends a fixed size, since a process left in the background may still be writing. */
static void send_file(int channel, int fd, size_t size)
{
	char *data = calloc(size + 1, 1);

	if (!data || pread(fd, data, size, 0) < 0)
		err(1, "reading the output");
	write_all(channel, data, size, "channel");
	free(data);
	close(fd);
}

static void run_script(const char *script, const char *input, size_t size)
{
	int fd = memory_file();

	write_all(fd, input, size, "input");
	lseek(fd, 0, SEEK_SET);
	dup2(fd, STDIN_FILENO);
	execl("/bin/bash", "bash", "-e", "-o", "pipefail", "-c", script, NULL);
	err(127, "bash");
}

static void read_file(const char *path)
{
	static char buffer[65536];
	int fd = open(path, O_RDONLY);
	ssize_t count = -1;

	while (fd >= 0 && (count = read(fd, buffer, sizeof(buffer))) > 0)
		write_all(STDOUT_FILENO, buffer, count, "output");
	if (count < 0)
		err(1, "%s", path);
}

/* All of the data is offered in one call, which is how the modules take a table. */
static void write_file(const char *path, const char *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	ssize_t count = fd < 0 ? -1 : write(fd, data, size);

	if (count < 0)
		err(1, "%s", path);
	if ((size_t)count < size)
		errx(1, "%s: took %zd of %zu bytes", path, count, size);
}

static int wait_for(pid_t child, int timeout_ms)
{
	struct pollfd ended = { .fd = pidfd_open(child, 0), .events = POLLIN };
	int status, ready = poll(&ended, 1, timeout_ms);

	close(ended.fd);
	if (ready <= 0) {
		kill(-child, SIGKILL);
		return TIMED_OUT;
	}
	waitpid(child, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void answer(int channel, const struct request *request)
{
	char *subject = receive(channel, request->subject_size);
	char *input = receive(channel, request->input_size);
	int output = memory_file(), errors = memory_file();
	pid_t child = fork();
	struct reply reply;

	if (child < 0)
		err(1, "fork");
	if (child == 0) {
		setsid();
		/* A shell starts its background jobs with these ignored, and that is inherited. */
		signal(SIGINT, SIG_DFL);
		signal(SIGQUIT, SIG_DFL);
		dup2(output, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
		if (request->operation == RUN)
			run_script(subject, input, request->input_size);
		else if (request->operation == READ)
			read_file(subject);
		else
			write_file(subject, input, request->input_size);
		_exit(0);
	}

	reply.status = wait_for(child, (int)request->timeout_ms);
	reply.output_size = lseek(output, 0, SEEK_END);
	reply.errors_size = lseek(errors, 0, SEEK_END);
	write_all(channel, &reply, sizeof(reply), "channel");
	send_file(channel, output, reply.output_size);
	send_file(channel, errors, reply.errors_size);
	free(subject);
	free(input);
}

int main(void)
{
	int channel = open("/run/lab/channel", O_RDWR | O_CLOEXEC);

	if (channel < 0)
		err(1, "/run/lab/channel");
	write_all(channel, "ready", 5, "channel");
	for (;;) {
		struct request *request = receive(channel, sizeof(*request));

		answer(channel, request);
		free(request);
		/* Children that were killed at their deadline. */
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	}
}
