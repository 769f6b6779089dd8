<?xml version="1.0" encoding="UTF-8"?>
<!-- The files that a double click opens. The Mac's bundle takes its list from here too.
     WebDataset is not listed: its files are plain tar archives, which belong to the archiver.
     Types that other programs know as well keep their usual names and icons. -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-tfrecord">
    <comment>TFRecord file</comment>
    <icon name="recordscope"/>
    <glob pattern="*.tfrecord"/>
    <glob pattern="*.tfrecords"/>
    <glob pattern="*.tfrec"/>
    <glob pattern="*.tfr"/>
    <glob pattern="*.record"/>
    <glob pattern="*.records"/>
    <glob pattern="*.tfrecord-[0-9]*[0-9]"/>
    <glob pattern="*.tfrecords-[0-9]*[0-9]"/>
    <glob pattern="*.record-[0-9]*[0-9]"/>
    <glob pattern="events.out.tfevents.*"/>
  </mime-type>
  <mime-type type="application/x-compressed-tfrecord">
    <comment>TFRecord file (gzip-compressed)</comment>
    <icon name="recordscope"/>
    <sub-class-of type="application/gzip"/>
    <glob pattern="*.tfrecord.gz"/>
    <glob pattern="*.tfrecords.gz"/>
  </mime-type>
  <mime-type type="application/x-recordio">
    <comment>RecordIO file</comment>
    <icon name="recordscope"/>
    <glob pattern="*.rec" weight="40"/>
    <glob pattern="*.recordio"/>
    <magic><match type="little32" offset="0" value="0xced7230a"/></magic>
  </mime-type>
  <mime-type type="application/x-npy">
    <comment>NumPy array</comment>
    <icon name="recordscope"/>
    <glob pattern="*.npy"/>
    <magic><match type="string" offset="0" value="\x93NUMPY"/></magic>
  </mime-type>
  <mime-type type="application/x-npz">
    <comment>NumPy archive</comment>
    <icon name="recordscope"/>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.npz"/>
  </mime-type>
  <mime-type type="application/x-array-record">
    <comment>ArrayRecord file</comment>
    <icon name="recordscope"/>
    <glob pattern="*.array_record"/>
    <glob pattern="*.arrayrecord"/>
    <glob pattern="*.array-record"/>
    <magic><match type="string" offset="0" value="\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"/></magic>
  </mime-type>
  <mime-type type="application/vnd.apache.parquet">
    <comment>Parquet file</comment>
    <glob pattern="*.parquet"/>
    <glob pattern="*.parq"/>
  </mime-type>
  <mime-type type="application/vnd.apache.arrow.file">
    <comment>Arrow file</comment>
    <glob pattern="*.arrow"/>
    <glob pattern="*.arrows"/>
    <glob pattern="*.feather"/>
  </mime-type>
  <mime-type type="application/x-hdf">
    <comment>HDF file</comment>
    <glob pattern="*.h5"/>
    <glob pattern="*.hdf5"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>Safetensors file</comment>
    <icon name="recordscope"/>
    <glob pattern="*.safetensors"/>
  </mime-type>
</mime-info>
