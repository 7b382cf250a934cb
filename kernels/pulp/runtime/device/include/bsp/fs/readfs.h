/* Programs include this for flash files; a simulated cluster has none. */
