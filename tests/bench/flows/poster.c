// Posts writes of 4 KiB through a context's function table, and says how fast that went.
//
// usage: poster DEVICE RATE SECONDS [PERIOD DUTY]
//
// It connects again and again until it gets SIGUSR1, and then posts RATE a second: steadily, or in
// the first DUTY of each PERIOD seconds. Between posts it works, and a delay is never made up for,
// unless POSTER_PACED is set: then it keeps to the clock, like a sender that waits for the network.
#include <infiniband/verbs.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t may_start;
static double last_look, worked, longest_pause, stalled;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Work is time in which the program saw the clock advance without a gap. So every trap, interrupt
// and preemption is a loss, and the processor's changing speed is not.
static void work_until(double done, int is_paced) {
  do {
    const double look = now(), gap = look - last_look;
    if (gap < 200e-9 || is_paced) worked += gap;
    if (gap > 200e-6) stalled += gap;
    if (gap > longest_pause) longest_pause = gap;
    last_look = look;
  } while (worked < done);
}

static void sleep_until(double time) {
  const struct timespec until = {(time_t)time, (long)(fmod(time, 1) * 1e9)};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
  last_look = now();
}

static void allow_start(int signal_number) {
  (void)signal_number;
  may_start = 1;
}

static void connect_until_allowed(struct ibv_qp* qp) {
  struct ibv_qp_attr peer = {.ah_attr.dlid = 7, .dest_qp_num = 9};
  signal(SIGUSR1, allow_start);
  puts("ready");
  fflush(stdout);
  for (int i = 0; i < 6000 && !may_start; ++i) {
    ibv_modify_qp(qp, &peer, IBV_QP_AV | IBV_QP_DEST_QPN);
    usleep(20000);
  }
}

int main(int count, char** words) {
  if (count != 4 && count != 6) return 2;
  const double rate = atof(words[2]), seconds = atof(words[3]);
  const double period = count == 6 ? atof(words[4]) : seconds;
  const double duty = count == 6 ? atof(words[5]) : 1;
  const int is_paced = getenv("POSTER_PACED") != NULL;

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
  const double start = last_look = now();
  long posts = 0;
  while (posts < lround(rate * seconds) && (is_paced || last_look - start < 2 * seconds)) {
    if (posts % burst == 0) sleep_until(start + (double)posts / (double)burst * period);
    if (ibv_post_send(qp, &request, &refused) != 0) return 1;
    work_until((double)++posts * duty / rate, is_paced);
  }
  printf("%ld %.9f %.9f %.9f\n", posts, last_look - start, longest_pause, stalled);
  return 0;
}
