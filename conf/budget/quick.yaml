# @package _global_
# A table's own `quick` form is applied on top of this.
budget: quick
recipe:
  steps: ${tenth:${recipe.schedule.length}}
