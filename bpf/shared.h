// What the BPF programs and the daemon both know.
#pragma once

#include <linux/types.h>

#include "verbs_layout.h"

enum flows_limit {
  MAX_GATES = 1024,  // processes whose posts are probed
  THREAD_LANES = 8,  // a process's threads are told apart by their number modulo this
  MAX_FLOWS_OF_QUEUE_PAIR = 256,
  SIZE_BUCKETS = 8,  // up to 64 bytes, then eight times as much in each, then the rest
};

enum operation { OP_SEND, OP_WRITE, OP_READ, OP_ATOMIC, OP_NONE };

// What a probed function does. A probe's cookie is this, above it its kind of trap, and in the
// upper half its gate's round.
enum role {
  ROLE_BEGIN = 0,  // plus an operation: wr_send, wr_rdma_write and their like
  ROLE_POST_SEND = OP_NONE + 1,
  ROLE_SET_LENGTH_3RD,  // the data's length is the third argument
  ROLE_SET_LENGTH_4TH,
  ROLE_SET_LIST,
  ROLE_SET_ADDRESS,

  ROLE_ALLOC_PD,
  ROLE_MODIFY_QP,
  ROLE_DESTROY_QP,
  ROLE_CREATE_AH,
  ROLE_CREATED_AH,  // on return

  ROLE_BITS = 8,
};

// The kernel emulates a few kinds of instruction in the trap, and single-steps the others.
enum trap { TRAP_EMULATED, TRAP_STEPPED, TRAP_KINDS };

enum loss {
  LOSS_QUEUE_PAIRS,
  LOSS_FLOWS,
  LOSS_EVENTS,
  LOSS_LONG_LIST,
  LOSS_UNREADABLE,
  LOSS_SURVEY,
  LOSS_KINDS,
};

// A number is given out again; with the start time it is not.
struct process_id {
  __u32 pid;
  __u32 started;  // in ticks since boot, as in /proc/PID/stat
};

// All zeros where it is not known.
struct peer {
  __u8 gid[16];
  __u32 lid;
};

enum { LID_OF_OTHERS = 0x10000 };  // a real one has 16 bits

struct object_key {
  struct process_id process;
  __u64 address;
};

struct queue_pair_facts {
  __u32 number;
  __u32 peer_number;
  __u32 type;
  char device[DEVICE_NAME_BYTES];
};

struct queue_pair {
  __u64 born_ns;  // tells it from an earlier one at the same address
  struct queue_pair_facts facts;
  struct peer peer;
  __u32 flow_count;

  // The request that the wr_* functions are putting together.
  __u32 operation;
  __u8 has_length;
  __u8 has_address;
  __u8 takes_addresses;  // as EFA's SRD does, whose type does not say so
  __u64 length;
};

struct flow_key {
  struct object_key queue_pair;
  __u64 born_ns;
  struct peer peer;
  __u32 operation;
};

struct counts {
  __u64 bytes;
  __u64 messages[SIZE_BUCKETS];
};

// It outlives its queue pair, until the daemon has read it.
struct flow_sums {
  struct counts exact;
  struct counts sampled;
  __u64 last_ns;
  __u64 active_ns;
  __u64 active_until_ns;
  struct queue_pair_facts facts;  // there once active_ns is above zero
};

// While a gate is closed, a hit costs but does not count.
enum gate_state { GATE_CLOSED, GATE_EXACT, GATE_SAMPLING };

// The daemon's switch and the probes' meter for one process, in memory that both have mapped.
struct gate {
  __u32 state;
  __u32
      round;  // a probe of an earlier one is being closed, and must not count beside its successor
  __u64 period_ns;  // a flow is active for each period in which it posts
  __u64 messages;
  __u64 spent_ns[THREAD_LANES];
};

// The provider's functions, as addresses in the process. `builders` means something only for an
// extended queue pair, and nothing in the ABI says which those are.
struct function_table {
  __u64 post_send;
  __u64 builders[QP_BUILDER_COUNT];
};

// The same for queue pairs that post through the same functions. What stands in the place of a
// plain one's builders differs from each to the next, so only what could be in the same library
// counts. It has no branch, since the verifier would follow both ways in each turn.
static inline __u64 builders_digest(const struct function_table* table) {
  const __u64 reach = 4 << 20;
  __u64 digest = 0;
  for (int i = 0; i < QP_BUILDER_COUNT; ++i) {  // NOLINT(modernize-loop-convert): it is C too
    __u64 distance = (table->builders[i] - table->post_send + reach) / (2 * reach);
    asm("" : "+r"(distance));  // or the compiler puts the branch back
    digest += table->builders[i] * ((distance - 1) >> 63);
  }
  return digest;
}

// A process has mapped libibverbs or, if `table` is filled in, is about to use a provider.
struct sighting {
  struct process_id process;
  struct function_table table;
};

// Offsets in ib_uverbs. CO-RE would find them only with CAP_SYS_ADMIN, and only if the module was
// loaded before the daemon.
struct uverbs_layout {
  __u32 file_objects;
  __u32 object_list;
  __u32 object_handle;
  __u32 object_type;
  __u32 type_id;
};
