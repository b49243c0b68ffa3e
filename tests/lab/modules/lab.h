/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What the lab's modules share. */
#ifndef LAB_H
#define LAB_H

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/version.h>

/* The lab has two kernels, and this is the older. */
#define LAB_LINUX_6_1 (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0))

#if LAB_LINUX_6_1
DEFINE_FREE(kvfree, void *, kvfree(_T))

static inline void *kvmemdup(const void *from, size_t size, gfp_t flags)
{
	void *copy = kvmalloc(size, flags);

	return copy ? memcpy(copy, from, size) : NULL;
}
#endif

static inline ssize_t lab_blob_read(struct file *file, char __user *to, size_t size,
				    loff_t *position)
{
	struct debugfs_blob_wrapper *blob = file->private_data;

	return simple_read_from_buffer(to, size, position, blob->data, blob->size);
}

static inline ssize_t lab_blob_write(struct file *file, const char __user *from, size_t size,
				     loff_t *position)
{
	struct debugfs_blob_wrapper *blob = file->private_data;

	return simple_write_to_buffer(blob->data, blob->size, position, from, size);
}

/* Lets the test read and write a variable's bytes. The wrapper must live as long as the file. */
static inline void lab_expose(struct dentry *dir, const char *name,
			      struct debugfs_blob_wrapper *wrapper, void *data, size_t size)
{
	/* debugfs's own blobs are read-only in 6.1. */
	static const struct file_operations fops = {
		.owner = THIS_MODULE,
		.open = simple_open,
		.read = lab_blob_read,
		.write = lab_blob_write,
		.llseek = default_llseek,
	};

	wrapper->data = data;
	wrapper->size = size;
	debugfs_create_file(name, 0600, dir, wrapper, &fops);
}

/* Takes a reference to the PCI function at an address. An empty address means none. */
static inline struct device *lab_get_parent(const char *address)
{
	if (!*address)
		return NULL;
	return bus_find_device_by_name(&pci_bus_type, NULL, address) ?: ERR_PTR(-ENODEV);
}

/*
 * Defines name_fops, for a file whose every write() is one whole message to
 * int name(void *owner, char *data, size_t size). The data is followed by a NUL.
 */
#define LAB_DEFINE_COMMAND(name)                                                             \
	static ssize_t name##_write(struct file *file, const char __user *from, size_t size, \
				    loff_t *position)                                        \
	{                                                                                    \
		char *data __free(kvfree) = kvzalloc(size + 1, GFP_KERNEL);                  \
                                                                                             \
		if (!data)                                                                   \
			return -ENOMEM;                                                      \
		if (copy_from_user(data, from, size))                                        \
			return -EFAULT;                                                      \
		return name(file->private_data, data, size) ?: size;                         \
	}                                                                                    \
	static const struct file_operations name##_fops = {                                  \
		.owner = THIS_MODULE,                                                        \
		.open = simple_open,                                                         \
		.write = name##_write,                                                       \
	}

#endif
