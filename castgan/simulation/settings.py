"""All of the simulator's settings, in the order in which they act. Each part's are beside the code that reads them."""

from castgan.settings import Settings
from castgan.simulation.exposure import Exposure
from castgan.simulation.findings import Findings
from castgan.simulation.looks import Looks
from castgan.simulation.material import Material
from castgan.simulation.processing import Processing
from castgan.simulation.shells import Shells
from castgan.simulation.walls import Form, Walls
from castgan.simulation.windows import Windows


class Simulation(Settings):
    findings: Findings = Findings()
    shells: Shells = Shells()
    form: Form = Form()
    walls: Walls = Walls()
    material: Material = Material()
    exposure: Exposure = Exposure()
    processing: Processing = Processing()
    windows: Windows = Windows()
    looks: Looks = Looks()


DEFAULT = Simulation()


class Simulates(Settings):
    """For the settings of a command that can simulate."""

    simulation: Simulation = DEFAULT
    """A recipe's [simulation] tables fill these. They have no flags."""
