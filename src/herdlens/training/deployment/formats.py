"""The formats that a model can be exported to."""

from enum import StrEnum


class Format(StrEnum):
    """ONNX with weights of three precisions, ExecuTorch, or a kit for native apps."""

    FP32 = "onnx-fp32"
    FP16 = "onnx-fp16"
    INT8 = "onnx-int8"
    PTE = "pte"
    KIT = "kit"

    @property
    def suffix(self) -> str:
        """How such a file's name ends."""
        return {Format.PTE: ".pte", Format.KIT: ".zip"}.get(self, ".onnx")
