// The maps, and the steps that more than one program takes.
#pragma once

// clang-format off
#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <asm/ptrace.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>
// clang-format on

#include "kernel.h"
#include "shared.h"

#define MAP(name, kind, key_type, value_type, entries) \
  struct {                                             \
    __uint(type, BPF_MAP_TYPE_##kind);                 \
    __uint(max_entries, entries);                      \
    __type(key, key_type);                             \
    __type(value, value_type);                         \
  } name SEC(".maps")

// What a sighting is about, so that each is sent once.
struct news {
  struct process_id process;
  __u64 addresses[2];
};

// The daemon sizes the first two.
MAP(queue_pairs, HASH, struct object_key, struct queue_pair, 1);
MAP(flows, HASH, struct flow_key, struct flow_sums, 1);
// What has no room in `flows`, by process, device and operation.
MAP(other_flows, HASH, struct flow_key, struct flow_sums, 4 * MAX_GATES);
MAP(gate_numbers, HASH, struct process_id, __u32, MAX_GATES);
MAP(address_handles, LRU_HASH, struct object_key, struct peer, 16384);
MAP(addresses_in_making, LRU_HASH, __u64, struct peer, 1024);
MAP(told, LRU_HASH, struct news, __u8, 4096);

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 256 * 1024);
} sightings SEC(".maps");

struct gate gates[MAX_GATES];
__u64 trap_ns[TRAP_KINDS];  // what a hit costs besides the program, which times itself
__u64 losses[LOSS_KINDS];
struct uverbs_layout uverbs;
struct flow_sums no_sums;  // too large for the stack

#define READ_USER(target, address) \
  (bpf_probe_read_user(&(target), sizeof(target), (const void*)(address)) == 0)

static __always_inline void lose(enum loss kind) {
  __sync_fetch_and_add(&losses[kind], 1);
}

static __always_inline struct process_id process_of(struct task_struct* task) {
  return (struct process_id){task->tgid, task->group_leader->start_boottime / NS_PER_TICK};
}

static __always_inline struct process_id this_process(void) {
  return process_of(bpf_get_current_task_btf());
}

static __always_inline struct gate* gate_of(const struct process_id* process) {
  const __u32* number = bpf_map_lookup_elem(&gate_numbers, process);
  return number ? &gates[*number % MAX_GATES] : NULL;
}

static __always_inline enum role role_of(__u64 cookie) {
  return cookie & ((1 << ROLE_BITS) - 1);
}

// A program that seems to have run for longer than any can was preempted, which it did not cause.
static __always_inline void charge(struct gate* gate, __u64 cookie, __u64 began_ns) {
  const __u64 longest_ns = 200000;
  const __u64 ran_ns = bpf_ktime_get_ns() - began_ns;
  __sync_fetch_and_add(
      &gate->spent_ns[(__u32)bpf_get_current_pid_tgid() % THREAD_LANES],
      trap_ns[(cookie >> ROLE_BITS) % TRAP_KINDS] + (ran_ns < longest_ns ? ran_ns : longest_ns));
}

static __always_inline void tell(const struct news* news, struct sighting* sighting) {
  const __u8 yes = 1;
  if (bpf_map_lookup_elem(&told, news)) return;
  if (bpf_ringbuf_output(&sightings, sighting, sizeof *sighting, BPF_RB_FORCE_WAKEUP) == 0) {
    bpf_map_update_elem(&told, news, &yes, BPF_ANY);
  } else {
    lose(LOSS_EVENTS);
  }
}

static __always_inline bool read_facts(__u64 qp, struct queue_pair_facts* facts) {
  __u64 context = 0, abi = 0, device = 0;
  return READ_USER(facts->number, qp + QP_NUMBER) && READ_USER(facts->type, qp + QP_TYPE) &&
         READ_USER(context, qp + QP_CONTEXT) && READ_USER(abi, context + CONTEXT_ABI) &&
         abi == ~0ULL && READ_USER(device, context + CONTEXT_DEVICE) &&
         bpf_probe_read_user_str(facts->device, sizeof facts->device,
                                 (const void*)(device + DEVICE_NAME)) > 0;
}

// A function of its own, so that its stack is not added to that of the counting.
static __noinline void enter_queue_pair(const struct object_key* key, __u64 flags) {
  struct queue_pair fresh = {bpf_ktime_get_ns(), .operation = OP_NONE};
  if (!read_facts(key->address, &fresh.facts)) {
    lose(LOSS_UNREADABLE);
    return;
  }
  // Before Linux 6.4 a map's error comes in 32 bits, without its sign extended.
  if ((int)bpf_map_update_elem(&queue_pairs, key, &fresh, flags) == -E2BIG) lose(LOSS_QUEUE_PAIRS);
}

// Enters one that is new, or that was made before the probes were there.
static __always_inline struct queue_pair* find_queue_pair(const struct object_key* key) {
  __u32 number = 0;
  (void)READ_USER(number, key->address + QP_NUMBER);
  struct queue_pair* known = bpf_map_lookup_elem(&queue_pairs, key);
  if (known && known->facts.number == number) return known;
  enter_queue_pair(key, known ? BPF_ANY : BPF_NOEXIST);
  return bpf_map_lookup_elem(&queue_pairs, key);
}
