// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * Making, cabling and removing pairs. Like a physical port, and unlike a veth, an end has no link
 * kind and returns to the initial namespace when its own is deleted.
 */
#include <linux/etherdevice.h>

#include "nic.h"

static struct dentry *root;
static LIST_HEAD(pairs); /* The first end of each. */
static DEFINE_MUTEX(pairs_lock);

static void set_carrier(struct nic *nic, bool on)
{
	if (on) {
		netif_carrier_on(nic->netdev);
	} else if (netif_carrier_ok(nic->netdev)) {
		if (nic->link.down_events != ETHTOOL_STAT_NOT_SET)
			nic->link.down_events++;
		netif_carrier_off(nic->netdev);
	}
}

static void update_carrier(struct nic *nic)
{
	struct nic *peer = rtnl_dereference(nic->peer);
	bool on = peer && !nic->unplugged && !peer->unplugged && netif_running(nic->netdev) &&
		  netif_running(peer->netdev);

	set_carrier(nic, on);
	if (peer)
		set_carrier(peer, on);
}

static int nic_open_or_stop(struct net_device *netdev)
{
	update_carrier(netdev_priv(netdev));
	return 0;
}

static netdev_tx_t nic_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct nic *nic = netdev_priv(netdev);
	struct nic *peer = rcu_dereference_bh(nic->peer);
	unsigned int size = skb->len;

	if (!peer || !netif_carrier_ok(netdev) || !pskb_may_pull(skb, ETH_HLEN)) {
		dev_core_stats_tx_dropped_inc(netdev);
		kfree_skb(skb);
		return NETDEV_TX_OK;
	}
	dev_sw_netstats_tx_add(netdev, 1, size);
	if (dev_forward_skb(peer->netdev, skb) == NET_RX_SUCCESS)
		dev_sw_netstats_rx_add(peer->netdev, size);
	return NETDEV_TX_OK;
}

/* There is no address filter, but joining a multicast group wants the callback. */
static void nic_set_rx_mode(struct net_device *netdev)
{
}

static const struct net_device_ops nic_netdev_ops = {
	.ndo_open = nic_open_or_stop,
	.ndo_stop = nic_open_or_stop,
	.ndo_start_xmit = nic_transmit,
	.ndo_set_rx_mode = nic_set_rx_mode,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

static int set_plugged(void *owner, u64 plugged)
{
	struct nic *nic = owner;

	rtnl_lock();
	nic->unplugged = !plugged;
	update_carrier(nic);
	rtnl_unlock();
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(plugged_fops, NULL, set_plugged, "%llu\n");

static void destroy_end(struct nic *nic)
{
	debugfs_remove(nic->dir);
	if (nic->netdev->reg_state == NETREG_REGISTERED)
		unregister_netdev(nic->netdev);
	put_device(nic->netdev->dev.parent);
	kvfree(nic->statistics.shown.rows);
	kvfree(nic->statistics.next.rows);
	kvfree(nic->cage.halves);
	kvfree(nic->cage.reads);
	free_netdev(nic->netdev);
}

static struct nic *create_end(const char *name, const char *pci_address)
{
	struct device *parent = lab_get_parent(pci_address);
	struct net_device *netdev;
	struct nic *nic;
	int error;

	if (IS_ERR(parent))
		return ERR_CAST(parent);
	netdev = alloc_netdev(sizeof(*nic), name, NET_NAME_USER, ether_setup);
	if (!netdev) {
		put_device(parent);
		return ERR_PTR(-ENOMEM);
	}
	nic = netdev_priv(netdev);
	nic->netdev = netdev;
	strscpy(nic->name, name, sizeof(nic->name));

	SET_NETDEV_DEV(netdev, parent);
	netdev->netdev_ops = &nic_netdev_ops;
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_NO_QUEUE;
	netdev->priv_flags &= ~IFF_TX_SKB_SHARING;
	netdev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;
#if LAB_LINUX_6_1
	netdev->features |= NETIF_F_LLTX;
#else
	netdev->lltx = true;
#endif
	netdev->max_mtu = 9978;
	eth_hw_addr_random(netdev);
	netif_carrier_off(netdev);

	nic->dir = debugfs_create_dir(name, root);
	debugfs_create_file_unsafe("plugged", 0200, nic->dir, nic, &plugged_fops);
	nic_ethtool_init(nic);
	nic_requests_init(nic);
	nic_statistics_init(nic);
	nic_cage_init(nic);
	nic_dcb_init(nic);

	error = PTR_ERR_OR_ZERO(nic->dir) ?: register_netdev(netdev);
	if (error) {
		destroy_end(nic);
		return ERR_PTR(error);
	}
	return nic;
}

static void destroy_pair(struct nic *first)
{
	struct nic *second;

	list_del(&first->node);
	rtnl_lock();
	second = rtnl_dereference(first->peer);
	RCU_INIT_POINTER(first->peer, NULL);
	RCU_INIT_POINTER(second->peer, NULL);
	rtnl_unlock();
	synchronize_net();
	destroy_end(second);
	destroy_end(first);
}

/* "NAME PEER [PCI_ADDRESS]" */
static int create(void *owner, char *text, size_t size)
{
	char name[IFNAMSIZ], peer[IFNAMSIZ], pci_address[16] = "";
	struct nic *first, *second;

	if (sscanf(text, "%15s %15s %15s", name, peer, pci_address) < 2)
		return -EINVAL;

	guard(mutex)(&pairs_lock);
	first = create_end(name, pci_address);
	if (IS_ERR(first))
		return PTR_ERR(first);
	second = create_end(peer, "");
	if (IS_ERR(second)) {
		destroy_end(first);
		return PTR_ERR(second);
	}
	rtnl_lock();
	rcu_assign_pointer(first->peer, second);
	rcu_assign_pointer(second->peer, first);
	rtnl_unlock();
	list_add(&first->node, &pairs);
	return 0;
}
LAB_DEFINE_COMMAND(create);

/* "NAME" */
static int destroy(void *owner, char *name, size_t size)
{
	struct nic *nic;

	guard(mutex)(&pairs_lock);
	list_for_each_entry(nic, &pairs, node) {
		if (sysfs_streq(nic->name, name)) {
			destroy_pair(nic);
			return 0;
		}
	}
	return -ENODEV;
}
LAB_DEFINE_COMMAND(destroy);

static int __init lab_nic_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("create", 0200, root, NULL, &create_fops);
	debugfs_create_file("destroy", 0200, root, NULL, &destroy_fops);
	return PTR_ERR_OR_ZERO(root);
}

static void __exit lab_nic_exit(void)
{
	while (!list_empty(&pairs))
		destroy_pair(list_first_entry(&pairs, struct nic, node));
	debugfs_remove(root);
}

module_init(lab_nic_init);
module_exit(lab_nic_exit);
MODULE_DESCRIPTION("Ethernet ports whose ethtool and DCB answers are set by a test");
MODULE_LICENSE("GPL");
