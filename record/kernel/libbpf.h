/* libbpf from 0.5 on, under the names of 1.0. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#if !defined(LIBBPF_MAJOR_VERSION) || (LIBBPF_MAJOR_VERSION == 0 && LIBBPF_MINOR_VERSION < 7)
#define btf__type_cnt(btf) (btf__get_nr_types(btf) + 1)
#define bpf_object__prev_program(object, program) bpf_program__prev(program, object)
#define bpf_program__type(program) bpf_program__get_type(program)
#endif
