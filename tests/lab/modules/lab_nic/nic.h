/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * A pair of Ethernet ports joined by a cable, whose ethtool and DCB answers a test dictates through
 * /sys/kernel/debug/lab_nic/NAME/. lab_nic.py and lab_cage.py know the layout of those files.
 *
 * The kernel holds the RTNL lock across each request, so tables are replaced under it too.
 */
#ifndef LAB_NIC_H
#define LAB_NIC_H

#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <net/dcbnl.h>

#include "lab.h"

enum nic_request_kind {
	NIC_DRIVER_INFO,
	NIC_LINK_SETTINGS,
	NIC_LINK_STATE,
	NIC_LINK_STATISTICS,
	NIC_FEC,
	NIC_FEC_STATISTICS,
	NIC_PAUSE,
	NIC_PAUSE_STATISTICS,
	NIC_MAC_STATISTICS,
	NIC_PHY_STATISTICS,
	NIC_CONTROL_STATISTICS,
	NIC_STATISTICS_COUNT,
	NIC_STATISTICS_NAMES,
	NIC_STATISTICS,
	NIC_MODULE_INFO,
	NIC_MODULE_EEPROM,
	NIC_MODULE_PAGE,
	NIC_PFC,
	NIC_ETS,
	NIC_APP_TRUST,
	NIC_REQUEST_KINDS,
};

struct nic_request {
	struct nic *nic;
	u64 count;
	u32 delay_ms;
	bool refused;
};

struct nic_link {
	struct {
		char driver[32];
		char firmware[ETHTOOL_FWVERS_LEN];
	} identity;
	struct {
		u32 speed_mbps;
		u32 lanes;
		u32 autoneg;
		u32 padding;
		__ETHTOOL_DECLARE_LINK_MODE_MASK(modes);
	} settings;
	struct {
		s32 state; /* Negative if the driver knows no reason. */
		u32 substate;
	} down_reason;
	u64 down_events;
	struct ethtool_fecparam fec;
	struct ethtool_fec_stats fec_stats;
	struct ethtool_pauseparam pause;
	struct ethtool_pause_stats pause_stats;
	struct ethtool_eth_mac_stats mac_stats;
	struct ethtool_eth_phy_stats phy_stats;
	struct ethtool_eth_ctrl_stats control_stats;
};

struct nic_table {
	struct nic_statistic *rows;
	size_t count;
};

struct nic_statistics {
	struct nic_table shown;
	struct nic_table next;
	u32 swap_after; /* Requests until the tables trade places; 0 for never. */
	u32 swap_every; /* What swap_after then starts from again. */
	bool asked;
};

struct nic_cage {
	struct nic_half_page *halves; /* None while the cage is empty. */
	size_t half_count;
	u32 access;	/* enum nic_access */
	u32 reads_left; /* Until the module is pulled; U32_MAX for never. */
	bool in_fallback;
	struct nic_read *reads;
	size_t read_count;
};

struct nic_dcb {
	struct ieee_pfc pfc;
	struct ieee_ets ets;
	struct {
		u8 count;
		u8 selectors[4];
	} trust;
	u8 dcbx;
};

struct nic {
	struct net_device *netdev;
	struct nic __rcu *peer;
	struct list_head node;
	char name[IFNAMSIZ]; /* As at creation, whatever the netdev is called since. */
	struct dentry *dir;
	struct debugfs_blob_wrapper blobs[16];
	size_t blob_count;
	bool unplugged;

	struct ethtool_ops ethtool_ops; /* A copy, so that one port can lack a callback. */
	struct nic_request requests[NIC_REQUEST_KINDS];
	struct nic_link link;
	struct nic_statistics statistics;
	struct nic_cage cage;
	struct nic_dcb dcb;
};

static inline void nic_expose_bytes(struct nic *nic, const char *name, void *data, size_t size)
{
	if (!WARN_ON(nic->blob_count == ARRAY_SIZE(nic->blobs)))
		lab_expose(nic->dir, name, &nic->blobs[nic->blob_count++], data, size);
}

#define nic_expose(nic, name, variable) nic_expose_bytes(nic, name, &(variable), sizeof(variable))

/* Counts and delays a request, and returns the port unless the request is to be refused. */
struct nic *nic_admit(struct net_device *netdev, enum nic_request_kind kind);
void nic_get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause);

/* Each part sets its defaults and callbacks, and makes its files. */
void nic_requests_init(struct nic *nic);
void nic_ethtool_init(struct nic *nic);
void nic_statistics_init(struct nic *nic);
void nic_cage_init(struct nic *nic);
void nic_dcb_init(struct nic *nic);

#endif
