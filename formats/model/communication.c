/*
 * The kernels that communicate, by library. The names are from each library's source. Kernels that
 * also compute, such as an all-reduce fused with a norm, count as communication, and so do those
 * that only wait for a peer.
 */
#include <fnmatch.h>

#include "formats/model/kernel_name.h"

/* The op is whichever one the function's name holds. */
#define AS_NAMED SD_OPS

enum {
    MOST_PATTERNS = 4
};

/* Words such as `dispatch` and `combine` also name compute kernels, so those rows need a scope. */
static const struct row {
    const char *library;
    enum sd_op op;
    const char *functions[MOST_PATTERNS]; /* shell patterns */
    const char *scope;                    /* text within the kernel's namespaces, or NULL */
} rows[] = {
    {"RCCL", AS_NAMED, {"rccl*", "ncclDevKernel_Generic_[0-9]*", "mscclKernel_*"}},
    {SD_LIBRARY_NCCL, AS_NAMED, {"nccl*"}},

    {"PyTorch", SD_OP_ALL_REDUCE, {"multimem_all_reduce_kernel*", "*_shot_all_reduce_kernel*"}},
    {"PyTorch", AS_NAMED, {"multimem_all_gather_kernel", "multimem_one_shot_reduce_kernel"}},
    {"PyTorch", SD_OP_ALL_TO_ALL, {"allToAllV*"}},
    {"PyTorch", SD_OP_SEND_RECV, {"put_signal_kernel", "wait_signal_kernel"}},
    {"PyTorch", SD_OP_OTHER, {"barrier_kernel"}},

    {"vLLM", SD_OP_ALL_REDUCE, {"cross_device_reduce_[12]stage*"}},
    {"vLLM", SD_OP_ALL_REDUCE, {"*"}, "quickreduce::"},

    {"TensorRT-LLM", SD_OP_ALL_REDUCE, {"???[Ss]hotAll[Rr]educe*Kernel*", "rmsNormLamport*"}},
    {"TensorRT-LLM", SD_OP_ALL_REDUCE, {"*allreduce_fusion_kernel_*", "*_all_reduce_norm_kernel"}},
    {"TensorRT-LLM", SD_OP_ALL_TO_ALL, {"moeAllToAllKernel", "helixAllToAllKernel"}},
    {"TensorRT-LLM", SD_OP_ALL_TO_ALL, {"moeA2ADispatchKernel", "moeA2ACombineKernel"}},
    {"FlashInfer", SD_OP_ALL_TO_ALL, {"ulysses_a2a_kernel"}},
    {"FlashInfer", SD_OP_ALL_REDUCE, {"*"}, "pcie_ipc::"},
    {"FlashInfer", AS_NAMED, {"all*_kernel", "reducescatter_kernel", "fused_*"}, "mixed_comm::"},

    {"NVSHMEM", SD_OP_ALL_TO_ALL, {"alltoall_on_stream_kernel*"}},
    {"NVSHMEM", SD_OP_ALL_GATHER, {"fcollect_on_stream_kernel*"}},
    {"NVSHMEM", SD_OP_ALL_REDUCE, {"rdxn_on_stream_kernel*"}},
    {"NVSHMEM", AS_NAMED, {"reducescatter_on_stream_kernel*", "broadcast_on_stream_kernel*"}},
    {"NVSHMEM", SD_OP_SEND_RECV, {"nvshmemi_proxy_rma_*", "nvshmemi_*wait_until*"}},
    {"NVSHMEM", SD_OP_OTHER, {"barrier_on_stream_*", "sync_on_stream_*"}},

    {"DeepEP", SD_OP_OTHER, {"*notify*", "barrier*"}, "deep_ep::"},
    {"DeepEP",
     SD_OP_ALL_TO_ALL,
     {"dispatch", "combine", "*dispatch_impl", "*combine_impl"},
     "deep_ep::"},
    {"DeepEP", SD_OP_SEND_RECV, {"pp_send_impl", "pp_recv_impl"}, "deep_ep::"},
    {"DeepEP", SD_OP_ALL_TO_ALL, {"dispatch_kernel", "combine_kernel"}, "hybrid_ep::"},
    {"DeepEP", SD_OP_OTHER, {"device_sync_kernel", "rdma_sync_kernel"}, "hybrid_ep::"},
    {"DeepEP", SD_OP_ALL_GATHER, {"ag_nvl_kernel"}},

    {"Transformer Engine", SD_OP_ALL_GATHER, {"userbuffers_fp16_sum_inplace_gpu_??_ag*"}},
    {"Transformer Engine", SD_OP_REDUCE_SCATTER, {"userbuffers_fp16_sum_inplace_gpu_??_rs*"}},
    {"Transformer Engine", SD_OP_ALL_REDUCE, {"userbuffers_fp16_sum_inplace_gpu_*"}},
    {"Transformer Engine", SD_OP_SEND_RECV, {"kuserbuffers_push*", "kuserbuffers_pull*"}},
    {"Transformer Engine", SD_OP_OTHER, {"kuserbuffers_inc", "kuserbuffers_dummy"}},

    {"MSCCL++", AS_NAMED, {"allreduce*", "allgather*", "executionKernel"}, "mscclpp::"},

    {"XLA", SD_OP_ALL_REDUCE, {"AllReduceKernelImpl", "all_reduce_start*"}},
    {"XLA", SD_OP_ALL_TO_ALL, {"RaggedAllToAll*KernelImpl"}},
    {"XLA", SD_OP_OTHER, {"MultiGpuBarrier*KernelImpl"}},
};

static bool fits(const struct row *row, struct sd_slice scope, const char *function)
{
    if (row->scope && !sd_slice_find(scope, row->scope))
        return false;
    for (size_t i = 0; i < MOST_PATTERNS && row->functions[i]; i++) {
        const char *pattern = row->functions[i];
        if ((*pattern == *function || *pattern == '*' || *pattern == '?') &&
            fnmatch(pattern, function, 0) == 0)
            return true;
    }
    return false;
}

/* These libraries carry copies of each other's kernels, so a namespace says whose one is. */
static const char *owner_of(struct sd_slice scope, const char *otherwise)
{
    static const struct {
        const char *scope, *library;
    } owners[] = {
        {"sglang::", "SGLang"},
        {"vllm::", "vLLM"},
        {"flashinfer::", "FlashInfer"},
        {"tensorrt_llm::", "TensorRT-LLM"},
    };
    for (size_t i = 0; i < SD_COUNT(owners); i++)
        if (sd_slice_starts(scope, owners[i].scope))
            return owners[i].library;
    return otherwise;
}

struct sd_communication sd_communication_of(const char *kernel)
{
    struct sd_kernel_name name = sd_split_kernel_name(kernel);
    /* The patterns tell nothing from a longer name, and this bounds the time that they take. */
    char function[128] = "";
    memcpy(function, name.function.at, SD_MIN(name.function.len, sizeof function - 1));
    struct sd_slice words = {name.function.at, strcspn(name.function.at, "(<")};
    for (const struct row *row = rows; row < rows + SD_COUNT(rows); row++)
        if (fits(row, name.scope, function))
            return (struct sd_communication){owner_of(name.scope, row->library),
                                             row->op == AS_NAMED ? sd_op_in(words) : row->op};
    return (struct sd_communication){NULL, SD_OP_OTHER};
}
