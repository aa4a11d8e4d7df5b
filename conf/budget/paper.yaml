# @package _global_
budget: paper
