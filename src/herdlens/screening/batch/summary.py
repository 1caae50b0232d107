"""What a run came to, in words that the terminal and the gallery share."""

from collections import Counter
from dataclasses import dataclass

from herdlens.files.plural import counted
from herdlens.screening.advice import title
from herdlens.screening.findings import (
    CLEARING,
    DISEASES,
    FLAGGED,
    NOT_CLEARED,
    Finding,
    listed_diseases,
)
from herdlens.screening.metadata import Card
from herdlens.screening.wilson import wilson

_GROUPS = {
    "Flagged": FLAGGED,
    "Not cleared": NOT_CLEARED,
    "Nothing flagged": CLEARING,
}


@dataclass(frozen=True)
class Summary:
    """Counts of photos by finding, and what the reader should know beside them."""

    counts: Counter[Finding]
    card: Card
    #: Remarks on files that were skipped or left alone.
    notes: list[str]

    def groups(self) -> dict[str, list[tuple[Finding, str, int]]]:
        """Under each heading, its findings with their titles and counts."""
        return {
            f"{name}: {counted(sum(self.counts[f] for f in findings), 'photo')}": [
                (finding, title(finding), self.counts[finding]) for finding in findings
            ]
            for name, findings in _GROUPS.items()
        }

    def cautions(self) -> list[str]:
        """How to read the counts."""
        lines = []
        if any(self.counts[finding] for finding in FLAGGED):
            lines.append(
                "These counts are of photos, not of animals or confirmed cases. Keep flagged "
                "animals apart, and tell a vet or the animal health authority now."
            )
        lines.append(self._false_alarms())
        if any(self.counts[finding] for finding in NOT_CLEARED):
            lines.append("Photos that were not cleared need a new photo or a vet's look.")
        lines.append("No signs in a photo does not rule disease out: early cases can be missed.")
        return lines

    def _false_alarms(self) -> str:
        healthy = self.card.validation.get(Finding.NO_SIGNS, {})
        tried = sum(healthy.values())
        if not tried:
            return "This model's rate of false alarms has not been measured."
        alarms = sum(healthy.get(disease, 0) for disease in DISEASES)
        cattle = self.counts.total() - self.counts[Finding.ERROR] - self.counts[Finding.NOT_CATTLE]
        # The thresholds were set on those same photos, so their plain rate would flatter the model.
        _, rate = wilson(alarms / tried, tried)
        expected = f"about {rate * cattle:,.0f}" if rate * cattle >= 1 else "fewer than 1"
        return (
            f"Expect false alarms: even with no sick animal, up to {rate:.0%} of cattle photos "
            f"({expected} here) may be flagged for {listed_diseases('or')}, and more among "
            "close-ups."
        )
