// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* The cage: a module's memory, both ways of reading it, and a record of what was read. */
#include "nic.h"

#define HALF ETH_MODULE_EEPROM_PAGE_LEN
#define ADDRESS_A0 0x50
#define ADDRESS_A2 0x51
#define IDENTIFIER_SFP 0x03
#define FIRST_BANKED_PAGE 0x10
#define MAX_READS 65536

enum nic_access {
	/* A current driver. */
	NIC_ACCESS_PAGED,
	/* An older driver: the kernel serves what it can of a netlink read from the flat view. */
	NIC_ACCESS_LEGACY,
	/* A kernel before 5.13: only the ioctl works. */
	NIC_ACCESS_IOCTL,
};

struct nic_place {
	u8 i2c_address;
	u8 bank;
	u8 page;
	u8 offset;
};

struct nic_half_page {
	struct nic_place start;
	u8 bytes[HALF];
};

struct nic_read {
	struct nic_place start;
	u8 length;
};

static const u8 *find_bytes(const struct nic_cage *cage, struct nic_place place)
{
	struct nic_place start = {
		.i2c_address = place.i2c_address,
		.bank = place.page < FIRST_BANKED_PAGE ? 0 : place.bank,
		.page = place.page,
		.offset = place.offset & HALF,
	};

	for (size_t i = 0; i < cage->half_count; i++)
		if (!memcmp(&cage->halves[i].start, &start, sizeof(start)))
			return cage->halves[i].bytes + place.offset % HALF;
	return NULL;
}

/* Reads within one half-page. */
static int read_bytes(struct nic_cage *cage, struct nic_place place, u8 length, u8 *data)
{
	const u8 *bytes;

	if (!cage->half_count || !cage->reads_left)
		return -ENODEV;
	if (cage->reads_left != U32_MAX)
		cage->reads_left--;
	if (cage->read_count < MAX_READS)
		cage->reads[cage->read_count] = (struct nic_read){ place, length };
	cage->read_count++;

	bytes = find_bytes(cage, place);
	if (!bytes)
		return -ENOENT;
	memcpy(data, bytes, length);
	return 0;
}

static int get_module_eeprom_by_page(struct net_device *netdev,
				     const struct ethtool_module_eeprom *request,
				     struct netlink_ext_ack *extack)
{
	struct nic_place place = { request->i2c_address, request->bank, request->page,
				   request->offset };
	struct nic *nic = netdev_priv(netdev);

	if (!nic_admit(netdev, NIC_MODULE_PAGE) || nic->cage.access != NIC_ACCESS_PAGED) {
		/* Given EOPNOTSUPP, the kernel's very next call is get_module_info(). */
		nic->cage.in_fallback = true;
		return -EOPNOTSUPP;
	}
	/* Like mlx5, it has one error for an empty cage and for a page that the module lacks. */
	if (read_bytes(&nic->cage, place, request->length, request->data))
		return -EIO;
	return request->length;
}

static bool is_sfp(const struct nic_cage *cage)
{
	const u8 *identifier = find_bytes(cage, (struct nic_place){ ADDRESS_A0 });

	return identifier && *identifier == IDENTIFIER_SFP;
}

/* The flat view is A0 and A2 for an SFP, else the lower half and the upper pages 0 to 3. */
static struct nic_place flat_place(const struct nic_cage *cage, u32 offset)
{
	if (offset < 2 * HALF || is_sfp(cage))
		return (struct nic_place){ ADDRESS_A0 + offset / (2 * HALF), 0, 0,
					   offset % (2 * HALF) };
	return (struct nic_place){ ADDRESS_A0, 0, offset / HALF - 1, HALF + offset % HALF };
}

static int get_module_info(struct net_device *netdev, struct ethtool_modinfo *info)
{
	struct nic *nic = netdev_priv(netdev);
	struct nic_cage *cage = &nic->cage;
	bool hidden = cage->in_fallback && cage->access == NIC_ACCESS_IOCTL;

	cage->in_fallback = false;
	if (hidden || !nic_admit(netdev, NIC_MODULE_INFO))
		return -EOPNOTSUPP;
	if (!cage->half_count || !cage->reads_left)
		return -EIO;

	if (!is_sfp(cage)) {
		bool paged = find_bytes(cage, (struct nic_place){ ADDRESS_A0, 0, 3, HALF });

		info->type = ETH_MODULE_SFF_8636;
		info->eeprom_len = paged ? ETH_MODULE_SFF_8636_MAX_LEN : ETH_MODULE_SFF_8636_LEN;
	} else if (find_bytes(cage, (struct nic_place){ ADDRESS_A2 })) {
		info->type = ETH_MODULE_SFF_8472;
		info->eeprom_len = ETH_MODULE_SFF_8472_LEN;
	} else {
		info->type = ETH_MODULE_SFF_8079;
		info->eeprom_len = ETH_MODULE_SFF_8079_LEN;
	}
	return 0;
}

static int get_module_eeprom(struct net_device *netdev, struct ethtool_eeprom *request, u8 *data)
{
	struct nic *nic = nic_admit(netdev, NIC_MODULE_EEPROM);

	if (!nic)
		return -EOPNOTSUPP;
	/* The flat view has no holes: a page that the module lacks reads as zeros. */
	memset(data, 0, request->len);
	for (u32 done = 0, length; done < request->len; done += length) {
		struct nic_place place = flat_place(&nic->cage, request->offset + done);

		length = min(request->len - done, (u32)(HALF - place.offset % HALF));
		if (read_bytes(&nic->cage, place, length, data + done) == -ENODEV)
			return -EIO;
	}
	return 0;
}

/* An array of struct nic_half_page; an empty one pulls the module. */
static int replace_memory(void *owner, char *data, size_t size)
{
	struct nic_cage *cage = owner;
	struct nic_half_page *halves;
	int error = 0;

	if (size % sizeof(*halves))
		return -EINVAL;
	halves = kvmemdup(data, size, GFP_KERNEL);
	rtnl_lock();
	if (!cage->reads)
		cage->reads = kvcalloc(MAX_READS, sizeof(*cage->reads), GFP_KERNEL);
	if (halves && cage->reads) {
		swap(cage->halves, halves);
		cage->half_count = size / sizeof(*halves);
	} else {
		error = -ENOMEM;
	}
	rtnl_unlock();
	kvfree(halves);
	return error;
}
LAB_DEFINE_COMMAND(replace_memory);

static int reads_show(struct seq_file *file, void *unused)
{
	struct nic_cage *cage = file->private;
	int error;

	rtnl_lock();
	/* A record with reads missing could pass a test that should fail. */
	error = cage->read_count > MAX_READS ? -EOVERFLOW : 0;
	if (!error && cage->read_count)
		seq_write(file, cage->reads, cage->read_count * sizeof(*cage->reads));
	rtnl_unlock();
	return error;
}
DEFINE_SHOW_ATTRIBUTE(reads);

static int forget_reads(void *owner, char *data, size_t size)
{
	struct nic_cage *cage = owner;

	rtnl_lock();
	cage->read_count = 0;
	rtnl_unlock();
	return 0;
}
LAB_DEFINE_COMMAND(forget_reads);

void nic_cage_init(struct nic *nic)
{
	struct dentry *dir = debugfs_create_dir("cage", nic->dir);
	struct nic_cage *cage = &nic->cage;

	nic->ethtool_ops.get_module_eeprom_by_page = get_module_eeprom_by_page;
	nic->ethtool_ops.get_module_info = get_module_info;
	nic->ethtool_ops.get_module_eeprom = get_module_eeprom;
	cage->reads_left = U32_MAX;

	debugfs_create_file("memory", 0200, dir, cage, &replace_memory_fops);
	debugfs_create_file("reads", 0400, dir, cage, &reads_fops);
	debugfs_create_file("forget_reads", 0200, dir, cage, &forget_reads_fops);
	debugfs_create_u32("access", 0600, dir, &cage->access);
	debugfs_create_u32("reads_left", 0600, dir, &cage->reads_left);
}
