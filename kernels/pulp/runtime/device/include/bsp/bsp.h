/* Programs include this for boards; a simulated cluster has none. */
