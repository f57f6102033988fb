/* As much of OpenGL as CUDA's interop headers need, for generating and checking the tables. */
typedef unsigned int GLuint, GLenum;
