"""What a simulated market is like."""

from pydantic import Field

from calmmm.data.calendar import Period
from calmmm.validation import Frozen


class Scenario(Frozen):
    """The keywords of `simulate`. Sizes are standard deviations, as a share of the baseline."""

    seed: int = Field(0, ge=0)
    geos: int = Field(1, ge=1, le=2000)
    periods: int = Field(156, ge=8, le=20_000)
    period: Period = "week"
    channels: int = Field(4, ge=1, le=200)
    trend: float = Field(0.1, ge=0)
    season: float = Field(0.1, ge=0)
    noise: float = Field(0.03, ge=0)
    """Of a national table, or of a geo of average size. Smaller geos are noisier."""
    autocorrelation: float = Field(0.3, ge=0, lt=1)
    outliers: float = Field(0, ge=0, le=1)
    """The share of periods with a large shock."""
    level_shifts: int = Field(0, ge=0)
    following: float = Field(0.6, ge=0)
    """How closely budgets follow the trend and the season. At 0 they ignore both."""
    hidden_demand: float = Field(0, ge=0)
    """Demand that no column records, and that the first channel's spend follows."""
    correlation: float = Field(0.3, ge=0, le=1)
    """Between the channels' changes in spend."""
    flighted: float = Field(0.4, ge=0, le=1)
    """The share of channels that run in bursts."""
    late_peaks: float = Field(0.3, ge=0, le=1)
    """The share of channels whose effect peaks after the spend."""
    s_curves: float = Field(0.3, ge=0, le=1)
    """The share of channels whose response starts slowly."""
