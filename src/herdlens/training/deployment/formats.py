"""The formats that a run can be exported to."""

from enum import StrEnum


class Format(StrEnum):
    """ONNX with weights of three precisions, or ExecuTorch."""

    FP32 = "onnx-fp32"
    FP16 = "onnx-fp16"
    INT8 = "onnx-int8"
    PTE = "pte"

    @property
    def suffix(self) -> str:
        """How such a file's name ends."""
        return ".pte" if self is Format.PTE else ".onnx"
