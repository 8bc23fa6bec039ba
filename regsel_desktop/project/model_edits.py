"""Changes to the model as a whole."""

from dataclasses import replace

from regsel_desktop.project import terms
from regsel_desktop.project.state import Project, Settings


def toggle_intercept(project: Project) -> Settings:
    """The settings with the intercept removed from a model that has one, or added to one that has none."""
    model = terms.model_of(project)
    return project.settings.but(formula=str(replace(model, intercept=not model.intercept)))


def reset_candidates(project: Project) -> Settings:
    """The settings in which a search chooses among the model's own terms."""
    return terms.set_candidates(project, terms.model_of(project).terms)
