// Finding the processes that use verbs: as they load the library, or by what they hold already.
#pragma once

#include "common.h"

// The survey walks an open device's objects in strides, each of which ends early at a queue pair.
enum { MAX_STRIDES = 256, STRIDE_OBJECTS = 64 };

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

static __always_inline bool is_queue_pair(__u64 link) {
  const __u64 type = kernel_word(link - uverbs.object_list + uverbs.object_type);
  return (__u32)kernel_word(type + uverbs.type_id) == VERBS_OBJECT_QP;
}

// Returns 0 at the end of the list. It is global, so that the verifier checks it only once.
__noinline __u64 stride_from(__u64 link, __u64 head) {
  for (int i = 0; i < STRIDE_OBJECTS; ++i) {
    link = kernel_word(link + sizeof(void*));  // list_head.prev
    if (!link || link == head) return 0;
    if (is_queue_pair(link)) break;
  }
  return link;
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
  for (int i = 0; i < MAX_STRIDES; ++i) {
    link = stride_from(link, head);
    if (!link) return 0;
    if (!is_queue_pair(link)) continue;
    found.address = kernel_word(link - uverbs.object_list + uverbs.object_handle);
    bpf_seq_write(out, &found, sizeof found);
  }
  if (!found.address) lose(LOSS_SURVEY);
  return 0;
}
