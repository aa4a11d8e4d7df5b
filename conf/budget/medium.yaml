# @package _global_
# A table's own `medium` form is applied on top of this. A table without one uses the paper's budget.
budget: medium
recipe:
  steps: ${quarter:${recipe.schedule.length}}
