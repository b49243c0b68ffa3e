// The fields of the kernel that are read. CO-RE finds them in whichever kernel runs.
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
  int tgid;
  struct task_struct* group_leader;
  __u64 start_boottime;
};

struct qstr {
  const unsigned char* name;
};

struct dentry {
  struct qstr d_name;
};

struct path {
  struct dentry* dentry;
};

struct inode {
  unsigned short i_mode;
};

struct file {
  struct path f_path;
  struct inode* f_inode;
  void* private_data;
};

struct vm_area_struct {
  unsigned long vm_start;
  unsigned long vm_flags;
  struct file* vm_file;
};

struct seq_file;

struct bpf_iter_meta {
  struct seq_file* seq;
};

struct bpf_iter__task_file {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
  struct file* file;
};

#pragma clang attribute pop

enum { VM_EXEC = 0x4, FILE_TYPE = 0170000, CHARACTER_DEVICE = 0020000, NS_PER_TICK = 10000000 };
