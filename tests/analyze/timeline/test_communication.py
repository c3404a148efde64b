"""Which kernels are communication, and whose. The signatures are constructed."""

import pytest
from made import Trace, field
from made_recordings import chunks_of, frame
from support import report, stepdiff, warning_codes

ANONYMOUS = "void (anonymous namespace)::"
KERNELS = {
    "ncclDevKernel_AllGather_RING_LL(ncclDevComm*)": ("NCCL", "all_gather"),
    "void rccl_main_kernel<false>(ncclDevComm*)": ("RCCL", "other"),
    "mscclKernel_Sum_float_LL_false(ncclDevComm*)": ("RCCL", "other"),
    ANONYMOUS + "multimem_all_reduce_kernel<c10::BFloat16, 16>(int)": ("PyTorch", "all_reduce"),
    ANONYMOUS + "two_shot_all_reduce_kernel_inplace<float, 16, 8>(int)": ("PyTorch", "all_reduce"),
    "void <unnamed>::multimem_all_gather_kernel<(int)16>(char *)": ("PyTorch", "all_gather"),
    "c10d::symmetric_memory::barrier_kernel(unsigned int**, int)": ("PyTorch", "other"),
    "void vllm::cross_device_reduce_2stage<__half, 8>(vllm::RankData*)": ("vLLM", "all_reduce"),
    "void sglang::cross_device_reduce_1stage<__half, 4>(int)": ("SGLang", "all_reduce"),
    "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>(int)": (
        "FlashInfer",
        "all_reduce",
    ),
    "void tensorrt_llm::kernels::twoShotAllReduceKernel<2>(int)": ("TensorRT-LLM", "all_reduce"),
    "void tensorrt_llm::moeA2ADispatchKernel<8>(int)": ("TensorRT-LLM", "all_to_all"),
    "void fcollect_on_stream_kernel<char>(int)": ("NVSHMEM", "all_gather"),
    "nvshmemi_proxy_rma_entrypoint(void*)": ("NVSHMEM", "send_recv"),
    "void deep_ep::internode_ll::dispatch<3, 10, 7168>(void*)": ("DeepEP", "all_to_all"),
    "void deep_ep::intranode::notify_dispatch<8>(int const*)": ("DeepEP", "other"),
    "void hybrid_ep::combine_kernel<4>(int)": ("DeepEP", "all_to_all"),
    "void userbuffers_fp16_sum_inplace_gpu_mc_ag<8>(int)": ("Transformer Engine", "all_gather"),
    "void userbuffers_fp16_sum_inplace_gpu_rr_rs_oop<8>(int)": (
        "Transformer Engine",
        "reduce_scatter",
    ),
    "void mscclpp::collective::allreducePacket<float>(int)": ("MSCCL++", "all_reduce"),
    "void stream_executor::gpu::AllReduceKernelImpl<float>(int)": ("XLA", "all_reduce"),
    "std::enable_if<(8)>(0), void>::type vllm::cross_device_reduce_1stage<int>(int)": (
        "vLLM",
        "all_reduce",
    ),
}
COMPUTE = [
    "void at::native::reduce_kernel<512, 1>(at::native::ReduceOp<float>)",
    "void at::native::vectorized_gather_kernel<16, long>(char*)",
    "void moe::dispatch<4>(int)",
    "void flash::combine_kernel<4>(int)",
    "void deep_ep::layout::get_dispatch_layout<256>(long const*)",
    "void deep_ep::elastic::dispatch_copy_epilogue_impl<1>(int)",
    "void run<vllm::cross_device_reduce_1stage>(int)",
    "input_reduce_fusion",
]


def summary_of(folder, *names):
    trace = Trace()
    for place, name in enumerate(names):
        trace.kernel(name, 100 * place, 40)
    return report("summary", trace.save(folder / "trace.json"))


@pytest.mark.parametrize("name", KERNELS)
def test_a_communication_kernel_has_its_library_and_op(tmp_path, name):
    summary = summary_of(tmp_path, "gemm", name)
    [library], [op] = summary["libraries"], summary["collectives"]
    assert (library["name"], op["op"]) == KERNELS[name]
    assert summary["gpu"]["exposed_comm_ns"] == library["time_ns"] == op["time_ns"] == 40_000


def test_kernels_with_like_names_stay_compute(tmp_path):
    summary = summary_of(tmp_path, *COMPUTE)
    assert summary["libraries"] == summary["collectives"] == []
    assert summary["gpu"]["compute_ns"] == 40_000 * len(COMPUTE)


def test_leaving_nccl_is_no_gain_in_communication(tmp_path):
    names = "ncclDevKernel_AllReduce_f32_RING", "void vllm::cross_device_reduce_1stage<int>(int)"
    sides = [Trace().kernel(name, 0, 40).save(tmp_path / f"{len(name)}.json") for name in names]
    diff = report("diff", *sides)
    assert [part["delta_ns"] for part in diff["attribution"]] == [0] * 4
    assert {row["name"]: row["delta_ns"] for row in diff["libraries"]} == {
        "NCCL": -40_000,
        "vLLM": 40_000,
    }
    assert "by library" in stepdiff("diff", *sides).stdout


def test_a_digest_that_counted_them_as_compute_says_so(tmp_path):
    summary_of(tmp_path, "void vllm::cross_device_reduce_1stage<int>(int)")
    stepdiff("digest", tmp_path / "trace.json", "-o", tmp_path / "digest")
    path = tmp_path / "digest/trace.json.digest"
    assert "old-digest" not in warning_codes(report("summary", path))
    content, flag = path.read_bytes(), field(5, 1) + b"\x12"
    [plain] = chunks_of(content)
    path.write_bytes(content[:12] + frame(plain.replace(flag, field(5, 0) + b"\x12", 1)))
    assert "old-digest" in warning_codes(report("summary", path))


@pytest.mark.parametrize(
    ("name", "short"),
    [
        (
            "std::enable_if<(((8)>(0)))&&vllm::_typeConvert<c10::Half>::exists, void>::type "
            "vllm::fused_add_rms_norm_kernel<c10::Half, 8>(c10::Half*)",
            "fused_add_rms_norm_kernel",
        ),
        ("std::enable_if<!(false), void>::type a::gemv<Params<int> >(int)", "gemv<Params>"),
        ("std::enable_if<(2)<(3), void>::type scan<4>(int)", "scan"),
        ("std::enable_if_t<is_small<int>::value, void> a::(anonymous namespace)::add(int)", "add"),
        ("void at::native::<unnamed>::norm<float, (bool)0>(int, T2)", "norm"),
        ("a name with spaces (and more)", "a name with spaces (and more)"),
        ("std::enable_if<cut", "std::enable_if<cut"),
        ("std::enable_if<(cut)", "enable_if<cut>"),
    ],
)
def test_a_short_name_is_the_function_and_never_its_return_type(tmp_path, name, short):
    assert summary_of(tmp_path, name)["kernels"][0]["short_name"] == short
