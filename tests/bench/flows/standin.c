// Stands in for libibverbs and a provider on a machine without RDMA. The structs and the way to the
// posting function are rdma-core's own; the functions do nothing.
#include <infiniband/verbs.h>
#include <stdlib.h>

// What a hit costs depends on a function's first instruction.
__attribute__((naked)) static int begins_with_push(struct ibv_qp* qp, struct ibv_send_wr* request,
                                                   struct ibv_send_wr** refused) {
  asm("push %rbx; xor %eax, %eax; pop %rbx; ret");
}

__attribute__((naked)) static int begins_otherwise(struct ibv_qp* qp, struct ibv_send_wr* request,
                                                   struct ibv_send_wr** refused) {
  asm("xor %eax, %eax; ret");
}

// The kernel refuses to probe an instruction with a lock prefix.
__attribute__((naked)) static int begins_with_lock(struct ibv_qp* qp, struct ibv_send_wr* request,
                                                   struct ibv_send_wr** refused) {
  asm("lock incl -8(%rsp); xor %eax, %eax; ret");
}

struct ibv_context* ibv_open_device(struct ibv_device* device) {
  static struct ibv_context context = {.abi_compat = __VERBS_ABI_IS_EXTENDED};
  context.device = device;
  context.ops.post_send = getenv("STANDIN_STEPPED") ? begins_otherwise : begins_with_push;
  if (getenv("STANDIN_LOCKED")) context.ops.post_send = begins_with_lock;
  return &context;
}

// NOLINTBEGIN(misc-unused-parameters): the signatures are rdma-core's
struct ibv_pd* ibv_alloc_pd(struct ibv_context* context) {
  return NULL;
}

int ibv_modify_qp(struct ibv_qp* qp, struct ibv_qp_attr* attr, int attr_mask) {
  return 0;
}

int ibv_destroy_qp(struct ibv_qp* qp) {
  return 0;
}

struct ibv_ah* ibv_create_ah(struct ibv_pd* pd, struct ibv_ah_attr* attr) {
  return NULL;
}
// NOLINTEND(misc-unused-parameters)
