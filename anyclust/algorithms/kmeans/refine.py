def refine(lloyd,state,*a): return state
