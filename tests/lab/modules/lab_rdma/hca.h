/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * An RDMA device that carries no traffic, whose counters and port state a test dictates through
 * /sys/kernel/debug/lab_rdma/NAME/. lab_rdma.py knows the layout of those files.
 */
#ifndef LAB_RDMA_H
#define LAB_RDMA_H

#include <rdma/ib_pma.h>
#include <rdma/ib_verbs.h>

#include "lab.h"

#define HCA_MAX_PORTS 4
#define HCA_MAX_COUNTERS 256

/* The two ways to a counter, as bits of the switches `failing` and `hanging`. */
enum hca_source { HCA_HW_COUNTERS, HCA_PMA, HCA_SOURCES };

struct hca_names {
	struct rdma_stat_desc descriptions[HCA_MAX_COUNTERS];
	int count;
};

/* Port 0 stands for the device, as it does for the kernel, and has only hw_counters. */
struct hca_port {
	u64 hw_counters[HCA_MAX_COUNTERS];
	struct ib_pma_portcounters pma;
	struct ib_pma_portcounters_ext pma_extended;
	struct debugfs_blob_wrapper blobs[3];
	u32 state, physical_state, speed, width, lid;
};

struct hca {
	struct ib_device ib;
	struct list_head node;
	struct dentry *dir;
	struct notifier_block netdev_watch;
	struct net_device *tied; /* The port holds the reference. */
	struct device *parent;

	/* Fixed at creation. The strings point into `description`. */
	char *description;
	const char *name, *pci_address, *netdev_name, *link_layer, *pma, *firmware, *board;
	struct hca_names port_names, device_names;

	struct hca_port ports[HCA_MAX_PORTS + 1];
	u32 failing, hanging;
	wait_queue_head_t released;
	atomic_t blocked;
	atomic_t reads[HCA_SOURCES];
};

static inline struct hca *to_hca(struct ib_device *ib)
{
	return container_of(ib, struct hca, ib);
}

/* Sets the callbacks that the description asks for, and makes the counters' files. */
void hca_counters_init(struct hca *hca);
void hca_counters_init_port(struct hca_port *port, struct dentry *dir);
void hca_release_readers(struct hca *hca);

#endif
