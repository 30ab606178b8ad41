from stats import mean

assert mean([2, 4]) == 3, "the mean of 2 and 4 is not 3"
print("all good")
