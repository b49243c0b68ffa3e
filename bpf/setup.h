// The probes on libibverbs itself. Its functions are called when a connection is set up, and show
// who the peer is and where the provider's posting functions are.
#pragma once

#include "common.h"

static __always_inline void tell_of_provider(struct process_id process, __u64 context, __u64 qp) {
  struct sighting sighting = {process};
  struct function_table* table = &sighting.table;
  if (!READ_USER(table->post_send, context + CONTEXT_POST_SEND)) {
    lose(LOSS_UNREADABLE);
    return;
  }
  // A plain queue pair may end before this, and a read that fails leaves zeros.
  if (qp) (void)READ_USER(table->builders, qp + QP_BUILDERS);

  const struct news news = {process, {table->post_send, builders_digest(table)}};
  tell(&news, &sighting);
}

static __always_inline struct peer peer_at(__u64 attributes) {
  struct verbs_address address;
  struct peer peer = {};
  if (!READ_USER(address, attributes)) return peer;
  if (address.is_global) {
    __builtin_memcpy(peer.gid, address.gid, sizeof peer.gid);
  } else {
    peer.lid = address.lid;
  }
  return peer;
}

// Every queue pair passes here before it can post, however it was created.
static __always_inline void modify_queue_pair(const struct object_key* key, __u64 attributes,
                                              __u32 mask) {
  __u32 state;
  if (mask & VERBS_MASK_STATE && READ_USER(state, attributes + QP_ATTR_STATE) &&
      state == VERBS_STATE_RESET) {
    bpf_map_delete_elem(&queue_pairs, key);
    return;
  }
  __u64 context;
  if (READ_USER(context, key->address + QP_CONTEXT)) {
    tell_of_provider(key->process, context, key->address);
  }
  struct queue_pair* qp = find_queue_pair(key);
  if (!qp) return;
  if (mask & VERBS_MASK_ADDRESS) qp->peer = peer_at(attributes + QP_ATTR_ADDRESS);
  if (mask & VERBS_MASK_PEER_NUMBER) {
    (void)READ_USER(qp->facts.peer_number, attributes + QP_ATTR_PEER_NUMBER);
  }
}

static __always_inline void begin_address_handle(__u64 attributes) {
  const __u64 thread = bpf_get_current_pid_tgid();
  const struct peer peer = peer_at(attributes);
  bpf_map_update_elem(&addresses_in_making, &thread, &peer, BPF_ANY);
}

static __always_inline void end_address_handle(struct process_id process, __u64 handle) {
  const __u64 thread = bpf_get_current_pid_tgid();
  const struct object_key key = {process, handle};
  const struct peer* peer = bpf_map_lookup_elem(&addresses_in_making, &thread);
  if (peer && handle) bpf_map_update_elem(&address_handles, &key, peer, BPF_ANY);
  bpf_map_delete_elem(&addresses_in_making, &thread);
}

SEC("uprobe")
int BPF_KPROBE(on_setup, __u64 first, __u64 second, __u64 third) {
  const __u64 began_ns = bpf_ktime_get_ns();
  const __u64 returned = PT_REGS_RC(ctx);
  const __u64 cookie = bpf_get_attach_cookie(ctx);
  const struct object_key key = {this_process(), first};
  switch (role_of(cookie)) {
    case ROLE_ALLOC_PD: tell_of_provider(key.process, first, 0); break;
    case ROLE_MODIFY_QP: modify_queue_pair(&key, second, third); break;
    case ROLE_DESTROY_QP: bpf_map_delete_elem(&queue_pairs, &key); break;
    case ROLE_CREATE_AH: begin_address_handle(second); break;
    case ROLE_CREATED_AH: end_address_handle(key.process, returned); break;
    default: break;
  }
  struct gate* gate = gate_of(&key.process);
  if (gate) charge(gate, cookie, began_ns);
  return 0;
}
