// Posts writes of 4 KiB through a context's function table, and says how fast that went.
//
// usage: poster DEVICE RATE SECONDS [PERIOD DUTY]
//
// It connects again and again until it gets SIGUSR1, and then posts RATE a second: steadily, or in
// the first DUTY of each PERIOD seconds. Between posts it works, and a delay is never made up for,
// unless POSTER_PACED is set: then it keeps to the clock, like a sender that waits for the network.
// With POSTER_CHURNS, each post has a new queue pair.
#include <infiniband/verbs.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t may_start;
static double start, last_look, worked, longest_pause;
static const volatile unsigned char* posting_code;

// The run in slices, to tell what the probes took from what the machine takes all the time.
enum { SLICES_PER_SECOND = 2000, MAX_SLICES = 150 * SLICES_PER_SECOND, BREAKPOINT = 0xCC };
static struct slice {
  double worked, lost;
  char was_probed;
} slices[MAX_SLICES];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Work is time in which the program saw the clock advance without a gap. So every trap, interrupt
// and preemption is a loss, and the processor's changing speed is not. A turn of the loop that was
// interrupted did as much work as the one before.
static void work_until(double done, int is_paced) {
  static double turn;
  do {
    const double look = now(), gap = look - last_look;
    struct slice* slice = &slices[(long)((last_look - start) * SLICES_PER_SECOND) % MAX_SLICES];
    if (gap < 200e-9 || is_paced) turn = gap;
    worked += turn;
    slice->worked += turn;
    slice->lost += gap - turn;
    if (*posting_code == BREAKPOINT) slice->was_probed = 1;
    if (gap > longest_pause) longest_pause = gap;
    last_look = look;
  } while (worked < done);
}

// What it lost in and beside the slices with a breakpoint, beyond what it lost in as much work
// elsewhere, as a share of the run. Not a number if there is too little elsewhere.
static double loss_at_probes(void) {
  double done[2] = {}, lost[2] = {};
  for (int i = 1; i + 1 < MAX_SLICES; ++i) {
    const int is_near = slices[i - 1].was_probed | slices[i].was_probed | slices[i + 1].was_probed;
    done[is_near] += slices[i].worked;
    lost[is_near] += slices[i].lost;
  }
  return done[0] < done[1] / 4 ? NAN
                               : (lost[1] - lost[0] * done[1] / done[0]) / (last_look - start);
}

// For a processor that other programs had.
static double seconds_waited(void) {
  char line[96] = "", *second_figure = line;
  FILE* file = fopen("/proc/self/schedstat", "r");
  if (!file) return 0;
  if (fgets(line, sizeof line, file)) second_figure += strcspn(line, " ");
  fclose(file);
  return strtod(second_figure, NULL) / 1e9;
}

static void sleep_until(double time) {
  const struct timespec until = {(time_t)time, (long)(fmod(time, 1) * 1e9)};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
  last_look = now();
}

// A trap during an attach sleeps for some microseconds. With the shortest slice it then has its
// processor back at once, as if that were its own (Linux 6.12).
static void shorten_slice(void) {
  uint64_t sched_attr[6] = {};
  if (syscall(SYS_sched_getattr, 0, sched_attr, sizeof sched_attr, 0) < 0) return;
  sched_attr[3] = 100000;  // sched_runtime
  syscall(SYS_sched_setattr, 0, sched_attr, 0);
}

static void allow_start(int signal_number) {
  (void)signal_number;
  may_start = 1;
}

static void connect_to_peer(struct ibv_qp* qp) {
  struct ibv_qp_attr peer = {.path_mtu = IBV_MTU_4096, .ah_attr.dlid = 7, .dest_qp_num = 9};
  ibv_modify_qp(qp, &peer, IBV_QP_AV | IBV_QP_DEST_QPN);
}

// The old one's memory stays, so that no address is used twice.
static struct ibv_qp* replace(struct ibv_qp* old) {
  struct ibv_qp* fresh = calloc(1, sizeof(struct ibv_qp_ex));
  *fresh = *old;
  ++fresh->qp_num;
  ibv_destroy_qp(old);
  connect_to_peer(fresh);
  return fresh;
}

static void connect_until_allowed(struct ibv_qp* qp) {
  signal(SIGUSR1, allow_start);
  puts("ready");
  fflush(stdout);
  for (int i = 0; i < 6000 && !may_start; ++i) {
    connect_to_peer(qp);
    usleep(20000);
  }
}

int main(int count, char** words) {
  if (count != 4 && count != 6) return 2;
  const double rate = strtod(words[2], NULL), seconds = strtod(words[3], NULL);
  const double period = count == 6 ? strtod(words[4], NULL) : seconds;
  const double duty = count == 6 ? strtod(words[5], NULL) : 1;
  const int is_paced = getenv("POSTER_PACED") != NULL, churns = getenv("POSTER_CHURNS") != NULL;

  static struct ibv_device device;
  static struct ibv_qp_ex room = {.qp_base = {.qp_num = 17, .qp_type = IBV_QPT_RC}};
  struct ibv_qp* qp = &room.qp_base;
  snprintf(device.name, sizeof device.name, "%s", words[1]);
  qp->context = ibv_open_device(&device);

  // A table that points into the middle of an instruction.
  const struct ibv_context_ops functions = qp->context->ops;
  if (getenv("POSTER_CROOKED")) qp->context->ops.post_send = (void*)functions.post_send + 2;
  connect_until_allowed(qp);
  qp->context->ops = functions;

  struct ibv_sge piece = {.length = 4096};
  struct ibv_send_wr request = {.sg_list = &piece, .num_sge = 1}, *refused;
  const long burst = lround(rate * period);
  shorten_slice();
  posting_code = (const unsigned char*)functions.post_send;
  if (!is_paced) memset(slices, 0, sizeof slices);  // takes its page faults beforehand
  const double waited = seconds_waited();
  start = last_look = now();
  long posts = 0;
  while (posts < lround(rate * seconds) && (is_paced || last_look - start < 2 * seconds)) {
    if (posts % burst == 0) sleep_until(start + (double)posts / (double)burst * period);
    if (churns) qp = replace(qp);
    if (ibv_post_send(qp, &request, &refused) != 0) return 1;
    work_until((double)++posts * duty / rate, is_paced);
  }
  printf("%ld %.9f %.9f %.9f %.6f\n", posts, last_look - start, longest_pause,
         seconds_waited() - waited, is_paced ? NAN : loss_at_probes());
  return 0;
}
