// Finding the processes that use verbs: as they load the library, or by what they hold already.
#pragma once

#include "common.h"

enum { MAX_OBJECTS = 256 };

static __always_inline bool name_starts_with(struct file* file, const char* prefix, int length) {
  char name[16] = {};
  bpf_probe_read_kernel_str(name, sizeof name, BPF_CORE_READ(file, f_path.dentry, d_name.name));
  for (int i = 0; i < length; ++i) {
    if (name[i] != prefix[i]) return false;
  }
  return true;
}

#define NAME_STARTS_WITH(file, prefix) name_starts_with(file, prefix, sizeof(prefix) - 1)

// The kernel calls this for every mapping of a file: by the loader, by dlopen, in any container.
SEC("fentry/uprobe_mmap")
int BPF_PROG(on_mmap, struct vm_area_struct* mapping) {
  if (!(mapping->vm_flags & VM_EXEC) || !NAME_STARTS_WITH(mapping->vm_file, "libibverbs")) return 0;
  struct sighting sighting = {this_process()};
  const struct news news = {sighting.process, {mapping->vm_start, (__u64)mapping->vm_file}};
  tell(&news, &sighting);
  return 0;
}

static __always_inline __u64 kernel_word(__u64 address) {
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof word, (const void*)address);
  return word;
}

// The kernel keeps the address that each ibv_qp has in its process, to name it in events. This
// writes those among the oldest objects of each open device. It takes no lock, so the daemon
// checks whatever it finds there.
SEC("iter/task_file")
int list_queue_pairs(struct bpf_iter__task_file* at) {
  struct seq_file* out = at->meta->seq;
  struct task_struct* task = at->task;
  struct file* file = at->file;
  if (!task || !file || (file->f_inode->i_mode & FILE_TYPE) != CHARACTER_DEVICE) return 0;
  if (!NAME_STARTS_WITH(file, "uverbs")) return 0;

  struct object_key found = {process_of(task)};
  const __u64 head = (__u64)BPF_CORE_READ(file, private_data) + uverbs.file_objects;
  __u64 link = head;
  for (int i = 0; i < MAX_OBJECTS; ++i) {
    link = kernel_word(link + sizeof(void*));  // list_head.prev
    if (!link || link == head) break;
    const __u64 object = link - uverbs.object_list;
    const __u32 type = kernel_word(kernel_word(object + uverbs.object_type) + uverbs.type_id);
    found.address = kernel_word(object + uverbs.object_handle);
    if (type == VERBS_OBJECT_QP) bpf_seq_write(out, &found, sizeof found);
  }
  return 0;
}
