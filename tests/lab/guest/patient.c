// Preloaded into a verbs program, it holds each new queue pair back until the flows collector has
// its breakpoints on that queue pair's posting functions. Without it, who comes first is a race.
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <string.h>
#include <unistd.h>

// RTLD_NEXT would miss a libibverbs that came in by dlopen.
#define REAL(name) ((__typeof__(&(name)))dlsym(dlopen("libibverbs.so.1", RTLD_LAZY), #name))

static int lacks_probe(const void *function)
{
	const unsigned char *code = function;
	if (code && memcmp(code, "\xF3\x0F\x1E\xFA", 4) == 0) // endbr64
		code += 4;
	return code && *(const volatile unsigned char *)code != 0xCC;
}

static int lacks_probes(struct ibv_qp *qp)
{
	const struct ibv_qp_ex *extended = REAL(ibv_qp_to_qp_ex)(qp);
	// Of the builders, this is the last to be probed.
	return lacks_probe(qp->context->ops.post_send) ||
	       (extended && lacks_probe(extended->wr_set_sge_list));
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	// This step can be repeated, which shows the functions to a collector that came late.
	const int is_first = attr_mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_INIT;
	int failure = REAL(ibv_modify_qp)(qp, attr, attr_mask);
	while (!failure && is_first && lacks_probes(qp)) {
		usleep(20000);
		failure = REAL(ibv_modify_qp)(qp, attr, attr_mask);
	}
	return failure;
}
