FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN pip3 install "cmake>=4.4"
COPY . $SRC/ae-reference
WORKDIR $SRC/ae-reference
RUN bash -ec 'root=$PWD; source cmake/setup.sh; need "${build_packages[@]}"'
COPY .clusterfuzzlite/build.sh $SRC/
