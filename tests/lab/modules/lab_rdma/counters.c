// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* hw_counters/ and, by way of the performance management agent (PMA), counters/. */
#include "hca.h"

#define LIFESPAN_MS RDMA_HW_STATS_DEFAULT_LIFESPAN
/* Where the attribute starts in the data of a performance management datagram. */
#define PMA_ATTRIBUTE_OFFSET 40

/* Stands for the firmware command behind a read. The wait ignores signals, as a driver's does. */
static int ask_firmware(struct hca *hca, enum hca_source source)
{
	atomic_inc(&hca->reads[source]);
	if (READ_ONCE(hca->hanging) & BIT(source)) {
		atomic_inc(&hca->blocked);
		wait_event(hca->released, !(READ_ONCE(hca->hanging) & BIT(source)));
		atomic_dec(&hca->blocked);
	}
	return READ_ONCE(hca->failing) & BIT(source) ? -EINVAL : 0;
}

static struct rdma_hw_stats *alloc_stats(const struct hca_names *names)
{
	return rdma_alloc_hw_stats_struct(names->descriptions, names->count, LIFESPAN_MS);
}

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *ib, u32 port)
{
	return alloc_stats(&to_hca(ib)->port_names);
}

static struct rdma_hw_stats *alloc_hw_device_stats(struct ib_device *ib)
{
	return alloc_stats(&to_hca(ib)->device_names);
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct hca *hca = to_hca(ib);
	int error = ask_firmware(hca, HCA_HW_COUNTERS);

	if (error)
		return error;
	memcpy(stats->value, hca->ports[port].hw_counters, stats->num_counters * sizeof(u64));
	return stats->num_counters;
}

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct hca *hca = to_hca(ib);
	u8 *attribute = out->data + PMA_ATTRIBUTE_OFFSET;
	struct ib_class_port_info info = {};

	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT || ask_firmware(hca, HCA_PMA))
		return IB_MAD_RESULT_FAILURE;

	switch (in->mad_hdr.attr_id) {
	case IB_PMA_CLASS_PORT_INFO:
		if (!strcmp(hca->pma, "extended"))
			info.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
		memcpy(attribute, &info, sizeof(info));
		break;
	case IB_PMA_PORT_COUNTERS:
		memcpy(attribute, &hca->ports[port].pma, sizeof(hca->ports->pma));
		break;
	case IB_PMA_PORT_COUNTERS_EXT:
		memcpy(attribute, &hca->ports[port].pma_extended, sizeof(hca->ports->pma_extended));
		break;
	default:
		return IB_MAD_RESULT_FAILURE;
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int set_hanging(void *owner, u64 sources)
{
	struct hca *hca = owner;

	WRITE_ONCE(hca->hanging, sources);
	wake_up_all(&hca->released);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(hanging_fops, NULL, set_hanging, "%llu\n");

void hca_release_readers(struct hca *hca)
{
	set_hanging(hca, 0);
}

void hca_counters_init_port(struct hca_port *port, struct dentry *dir)
{
	lab_expose(dir, "hw_counters", &port->blobs[0], port->hw_counters,
		   sizeof(port->hw_counters));
	lab_expose(dir, "pma", &port->blobs[1], &port->pma, sizeof(port->pma));
	lab_expose(dir, "pma_extended", &port->blobs[2], &port->pma_extended,
		   sizeof(port->pma_extended));
}

void hca_counters_init(struct hca *hca)
{
	struct ib_device_ops ops = { .get_hw_stats = get_hw_stats };

	if (hca->port_names.count)
		ops.alloc_hw_port_stats = alloc_hw_port_stats;
	if (hca->device_names.count)
		ops.alloc_hw_device_stats = alloc_hw_device_stats;
	if (strcmp(hca->pma, "none"))
		ops.process_mad = process_mad;
	ib_set_device_ops(&hca->ib, &ops);

	debugfs_create_u32("failing", 0600, hca->dir, &hca->failing);
	debugfs_create_file_unsafe("hanging", 0200, hca->dir, hca, &hanging_fops);
	debugfs_create_atomic_t("blocked", 0400, hca->dir, &hca->blocked);
	debugfs_create_atomic_t("hw_counters_reads", 0400, hca->dir, &hca->reads[HCA_HW_COUNTERS]);
	debugfs_create_atomic_t("counters_reads", 0400, hca->dir, &hca->reads[HCA_PMA]);
}
