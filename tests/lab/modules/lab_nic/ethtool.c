// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * The link's settings and its standard counters. A callback that returns nothing refuses by leaving
 * its counters unset, which looks the same as a driver without it.
 */
#include "nic.h"

/* After 6.1 these structures begin with a member that is no counter. */
#if LAB_LINUX_6_1
#define counters_of(statistics) (statistics)
#else
#define counters_of(statistics) ((statistics).stats)
#endif

static void get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	struct nic *nic = nic_admit(netdev, NIC_DRIVER_INFO);

	if (!nic)
		return;
	strscpy(info->driver, nic->link.identity.driver, sizeof(info->driver));
	strscpy(info->fw_version, nic->link.identity.firmware, sizeof(info->fw_version));
}

static int get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *settings)
{
	struct nic *nic = nic_admit(netdev, NIC_LINK_SETTINGS);
	bool up = netif_carrier_ok(netdev);

	if (!nic)
		return -EOPNOTSUPP;
	settings->base.speed = up ? nic->link.settings.speed_mbps : SPEED_UNKNOWN;
	settings->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.autoneg = nic->link.settings.autoneg;
	settings->base.port = PORT_FIBRE;
	settings->lanes = up ? nic->link.settings.lanes : 0;
	bitmap_copy(settings->link_modes.supported, nic->link.settings.modes,
		    __ETHTOOL_LINK_MODE_MASK_NBITS);
	bitmap_copy(settings->link_modes.advertising, nic->link.settings.modes,
		    __ETHTOOL_LINK_MODE_MASK_NBITS);
	return 0;
}

static int get_link_ext_state(struct net_device *netdev, struct ethtool_link_ext_state_info *info)
{
	struct nic *nic = nic_admit(netdev, NIC_LINK_STATE);

	if (!nic)
		return -EOPNOTSUPP;
	if (netif_carrier_ok(netdev) || nic->link.down_reason.state < 0)
		return -ENODATA;
	info->link_ext_state = nic->link.down_reason.state;
	info->__link_ext_substate = nic->link.down_reason.substate;
	return 0;
}

#if !LAB_LINUX_6_1
static void get_link_ext_stats(struct net_device *netdev, struct ethtool_link_ext_stats *stats)
{
	struct nic *nic = nic_admit(netdev, NIC_LINK_STATISTICS);

	if (nic)
		stats->link_down_events = nic->link.down_events;
}
#endif

static int get_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec)
{
	struct nic *nic = nic_admit(netdev, NIC_FEC);

	if (!nic)
		return -EOPNOTSUPP;
	fec->active_fec = nic->link.fec.active_fec;
	fec->fec = nic->link.fec.fec;
	return 0;
}

static void get_fec_stats(struct net_device *netdev, struct ethtool_fec_stats *stats)
{
	struct nic *nic = nic_admit(netdev, NIC_FEC_STATISTICS);

	if (nic)
		*stats = nic->link.fec_stats;
}

void nic_get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	struct nic *nic = nic_admit(netdev, NIC_PAUSE);

	if (!nic)
		return;
	pause->autoneg = nic->link.pause.autoneg;
	pause->rx_pause = nic->link.pause.rx_pause;
	pause->tx_pause = nic->link.pause.tx_pause;
}

static void get_pause_stats(struct net_device *netdev, struct ethtool_pause_stats *stats)
{
	struct nic *nic = nic_admit(netdev, NIC_PAUSE_STATISTICS);

	if (nic)
		counters_of(*stats) = counters_of(nic->link.pause_stats);
}

static void get_eth_mac_stats(struct net_device *netdev, struct ethtool_eth_mac_stats *stats)
{
	struct nic *nic = nic_admit(netdev, NIC_MAC_STATISTICS);

	if (nic)
		counters_of(*stats) = counters_of(nic->link.mac_stats);
}

static void get_eth_phy_stats(struct net_device *netdev, struct ethtool_eth_phy_stats *stats)
{
	struct nic *nic = nic_admit(netdev, NIC_PHY_STATISTICS);

	if (nic)
		counters_of(*stats) = counters_of(nic->link.phy_stats);
}

static void get_eth_ctrl_stats(struct net_device *netdev, struct ethtool_eth_ctrl_stats *stats)
{
	struct nic *nic = nic_admit(netdev, NIC_CONTROL_STATISTICS);

	if (nic)
		counters_of(*stats) = counters_of(nic->link.control_stats);
}

static const struct ethtool_ops link_ops = {
	.cap_link_lanes_supported = true,
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_link_ksettings,
	.get_link_ext_state = get_link_ext_state,
#if !LAB_LINUX_6_1
	.get_link_ext_stats = get_link_ext_stats,
#endif
	.get_fecparam = get_fecparam,
	.get_fec_stats = get_fec_stats,
	.get_pauseparam = nic_get_pauseparam,
	.get_pause_stats = get_pause_stats,
	.get_eth_mac_stats = get_eth_mac_stats,
	.get_eth_phy_stats = get_eth_phy_stats,
	.get_eth_ctrl_stats = get_eth_ctrl_stats,
};

/* Counters start out as not reported, which the kernel spells as all ones. */
#define expose_counters(nic, name, counters) \
	nic_expose_bytes(nic, name, memset(&(counters), 0xff, sizeof(counters)), sizeof(counters))

void nic_ethtool_init(struct nic *nic)
{
	struct nic_link *link = &nic->link;

	nic->ethtool_ops = link_ops;
	nic->netdev->ethtool_ops = &nic->ethtool_ops;

	strscpy(link->identity.driver, KBUILD_MODNAME, sizeof(link->identity.driver));
	link->settings.speed_mbps = SPEED_400000;
	link->settings.lanes = 4;
	__set_bit(ETHTOOL_LINK_MODE_400000baseDR4_Full_BIT, link->settings.modes);
	link->down_reason.state = -1;
	link->fec.fec = ETHTOOL_FEC_AUTO;
	link->fec.active_fec = ETHTOOL_FEC_RS;

	nic_expose(nic, "identity", link->identity);
	nic_expose(nic, "link_settings", link->settings);
	nic_expose(nic, "down_reason", link->down_reason);
	nic_expose(nic, "down_events", link->down_events);
	nic_expose(nic, "fec", link->fec);
	nic_expose(nic, "pause", link->pause);
	expose_counters(nic, "fec_statistics", link->fec_stats);
	expose_counters(nic, "pause_statistics", counters_of(link->pause_stats));
	expose_counters(nic, "mac_statistics", counters_of(link->mac_stats));
	expose_counters(nic, "phy_statistics", counters_of(link->phy_stats));
	expose_counters(nic, "control_statistics", counters_of(link->control_stats));
}
